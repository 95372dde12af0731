#!/bin/sh
# Makes a development CA (ca.crt, ca.key) and a serving pair (tls.crt, tls.key)
# beside this script. An existing CA is kept, unless the pair would outlive it.
# The certificate names the Service, loopback, and any host names or IP addresses
# given as arguments.
set -eu
cd "$(dirname "$0")"
umask 077

names=DNS:sluice.sluice.svc,DNS:localhost,IP:127.0.0.1,IP:::1
for host; do
  case $host in
    *[!A-Za-z0-9.:-]*) echo "$0: '$host' is neither a host name nor an IP address" >&2; exit 2 ;;
    *:*) names=$names,IP:$host ;;
    *[!0-9.]*) names=$names,DNS:$host ;;
    *) names=$names,IP:$host ;;
  esac
done

# Work elsewhere, so that a failure leaves the old files as they were.
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
cat >"$tmp/openssl.cnf" <<EOF
[req]
distinguished_name = subject
[subject]
[authority]
basicConstraints = critical,CA:TRUE
keyUsage = critical,keyCertSign
subjectKeyIdentifier = hash
[server]
keyUsage = critical,digitalSignature
extendedKeyUsage = serverAuth
subjectAltName = $names
EOF

days=365
if [ ! -e ca.key ] || [ ! -e ca.crt ] || ! openssl x509 -in ca.crt -noout -checkend $(((days + 1) * 86400)) >/dev/null; then
  openssl ecparam -name prime256v1 -genkey -noout -out ca.key
  openssl req -config "$tmp/openssl.cnf" -extensions authority -x509 -new -sha256 -days 3650 \
    -key ca.key -subj '/CN=Sluice development CA' -out ca.crt
fi
openssl ecparam -name prime256v1 -genkey -noout -out "$tmp/tls.key"
openssl req -config "$tmp/openssl.cnf" -new -key "$tmp/tls.key" -subj /CN=sluice.sluice.svc -out "$tmp/tls.csr"
openssl x509 -req -in "$tmp/tls.csr" -extfile "$tmp/openssl.cnf" -extensions server -sha256 -days $days \
  -CA ca.crt -CAkey ca.key -set_serial "0x$(openssl rand -hex 16)" -out "$tmp/tls.crt"
mv "$tmp/tls.key" "$tmp/tls.crt" .
echo "Wrote tls.crt and tls.key in $PWD, signed by ca.crt, for $names"
