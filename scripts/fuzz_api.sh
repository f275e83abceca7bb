#!/usr/bin/env bash
# Run schemathesis against a temporary server's OpenAPI description. It fails on any 500.
set -euo pipefail
directory=$(mktemp -d)
cd "$directory"
export NAAM_DATA=$directory/data
unset NAAM_DATABASE_URL
mkfifo stdout_pipe
naam serve --demo --no-browser --port 0 >stdout_pipe &
trap 'kill $!; rm -rf "$directory"' EXIT
read -r sign_in_url <stdout_pipe
printf '[parameters]\n"path.project" = "demo"\n' >schemathesis.toml
schemathesis run "${sign_in_url%/sign-in*}/openapi.json" --header "Authorization: Bearer $(naam token)" \
  --checks not_a_server_error --seed 1 --request-timeout 120 "$@"
