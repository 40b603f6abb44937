"""Runs PostgreSQL, Redis, web, worker and beat on one machine, with nothing installed beforehand."""
