#!/bin/sh
# Double-click this file on macOS to install and start Naam.
cd "$(dirname "$0")" || exit
PATH=$PATH:$HOME/.local/bin:/opt/homebrew/bin
if ! command -v uv >/dev/null; then
  echo "Naam needs uv. Install it, then open this file again:"
  echo "Naam ต้องใช้ uv โปรดติดตั้งแล้วเปิดไฟล์นี้อีกครั้ง:"
  echo "https://docs.astral.sh/uv/getting-started/installation/"
  exit 1
fi
exec uv run tasks.py run "$@"
