"""Which labelled rows are likeliest to be wrong, and which classes may be one."""
