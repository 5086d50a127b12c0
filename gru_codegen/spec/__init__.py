"""A variant as plain frozen data: the gates, its sizes, its features and a kernel's arguments."""
