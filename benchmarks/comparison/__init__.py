"""Memory Platform over HTTP, beside LangGraph and mem0 in process: one machine, PostgreSQL, embedder and run.

    python -m benchmarks.comparison locomo10.json [ROW]... [--scale 0.1]

`benchmarks.locomo` credits the data. The first run installs the peers and pgvector, apart from the product.
"""
