"""One server for a class: who is in it, what each may use, and what the instructor sees."""
