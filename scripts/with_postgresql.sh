#!/usr/bin/env bash
# Run a command with NAAM_TEST_POSTGRESQL pointing at a temporary PostgreSQL server on loopback.
set -euo pipefail
bin=$(dirname "$(ls /usr/lib/postgresql/*/bin/initdb 2>/dev/null | tail -n 1 || command -v initdb)")
directory=$(mktemp -d)
port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
password=$(python3 -c 'import secrets; print(secrets.token_hex(16))')
echo "$password" >"$directory/password"
run_as=()
if [ "$(id -u)" = 0 ]; then # PostgreSQL refuses to run as root
  chown -R postgres "$directory"
  run_as=(runuser -u postgres --)
fi
run_postgresql_tool() { (cd "$directory" && "${run_as[@]}" "$bin/$1" -D data "${@:2}" >/dev/null); }
trap 'run_postgresql_tool pg_ctl stop -m immediate || true; rm -rf "$directory"' EXIT
run_postgresql_tool initdb -U postgres -E UTF8 --locale C.UTF-8 -A scram-sha-256 --pwfile password --no-sync
run_postgresql_tool pg_ctl start -w -l log -o "-h 127.0.0.1 -p $port -k ''"
NAAM_TEST_POSTGRESQL="postgresql://postgres:$password@127.0.0.1:$port/postgres" "$@"
