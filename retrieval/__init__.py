"""Facts: reading them from files, and finding the one that suits a query."""
