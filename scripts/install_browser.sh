#!/bin/sh
# Make sure that the browser tests have a Chromium: the one on PATH, Debian's, or Playwright's.
set -eu

for browser in chromium-headless-shell chromium chromium-browser google-chrome; do
  if command -v "$browser" >/dev/null; then exit 0; fi
done

if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
  playwright install chromium
elif grep -qx 'ID=debian' /etc/os-release; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends chromium-headless-shell
else
  playwright install --with-deps chromium # Ubuntu's own is a snap, which containers can't run
fi
