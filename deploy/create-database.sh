#!/bin/sh
# Run once by the postgres image, as its superuser: makes a database that an ordinary role owns.
set -eu
psql --no-psqlrc --quiet --username postgres --set ON_ERROR_STOP=1 <<'SQL'
\getenv password OWNER_PASSWORD
CREATE ROLE memory_platform LOGIN PASSWORD :'password';
CREATE DATABASE memory_platform OWNER memory_platform;
REVOKE ALL ON DATABASE memory_platform FROM PUBLIC;
SQL
