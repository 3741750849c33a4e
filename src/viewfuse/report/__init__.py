"""Files out: tables, figures and the report."""
