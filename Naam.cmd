@echo off
rem Double-click this file on Windows to install and start Naam.
setlocal
pushd "%~dp0"
set "PATH=%PATH%;%USERPROFILE%\.local\bin"
where /q uv
if errorlevel 1 (
  echo Naam needs uv. Install it with this command, then open this file again:
  echo winget install --id astral-sh.uv --exact
  pause
  exit /b 1
)
uv run tasks.py run %*
if errorlevel 1 pause
popd
