#!/bin/sh
# The test of HTTPS needs nginx and openssl. Where they can't be installed, it is skipped.
set -eu
PATH=$PATH:/usr/sbin

if command -v nginx >/dev/null && command -v openssl >/dev/null; then exit 0; fi

if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends nginx openssl
else
  echo "Install nginx and openssl to run the test of HTTPS." >&2
fi
