"""What staff need in order to see across a tenant: figures, flags, content search and the lineage graph."""
