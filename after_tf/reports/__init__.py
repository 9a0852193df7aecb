"""Self-contained HTML pages, and the plots and tables on them."""
