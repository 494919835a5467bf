# imds PATH prints an item of the instance's metadata.
imds() {
  endpoint=$(printenv AWS_EC2_METADATA_SERVICE_ENDPOINT || echo http://169.254.169.254)
  ask() { curl -fsS --noproxy '*' --max-time 5 --retry 4 --retry-all-errors "$@"; }
  token=$(ask -X PUT -H 'X-aws-ec2-metadata-token-ttl-seconds: 60' "$endpoint/latest/api/token") &&
    ask -H "X-aws-ec2-metadata-token: $token" "$endpoint/latest/$1"
}

# s3_get URL REGION FILE downloads with the instance's role. Before 7.86, curl can't sign for a role itself.
s3_get() (
  set +x # a trace would put the role's keys in the log
  role=$(imds meta-data/iam/security-credentials/) && keys=$(imds "meta-data/iam/security-credentials/$role") || exit
  field() { printf %s "$keys" | grep -o "\"$1\" *: *\"[^\"]*" | cut -d'"' -f4; }
  sha256() { openssl dgst -sha256 -r "$@" | cut -c-64; }
  now=$(date -u +%Y%m%dT%H%M%SZ)
  day=$(echo "$now" | cut -c-8)
  scope=$day/$2/s3/aws4_request
  names='host;x-amz-content-sha256;x-amz-date;x-amz-security-token'
  headers=$(printf '%s\n' "host:$(echo "$1" | cut -d/ -f3)" x-amz-content-sha256:UNSIGNED-PAYLOAD \
    "x-amz-date:$now" "x-amz-security-token:$(field Token)")
  request=$(printf 'GET\n/%s\n\n%s\n\n%s\nUNSIGNED-PAYLOAD' "$(echo "$1" | cut -d/ -f4-)" "$headers" "$names" | sha256)
  key=key:AWS4$(field SecretAccessKey)
  for part in "$day" "$2" s3 aws4_request "$(printf 'AWS4-HMAC-SHA256\n%s\n%s\n%s' "$now" "$scope" "$request")"; do
    signature=$(printf %s "$part" | sha256 -mac HMAC -macopt "$key")
    key=hexkey:$signature
  done
  printf '%s\nauthorization: AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s\n' \
    "$headers" "$(field AccessKeyId)" "$scope" "$names" "$signature" |
    curl -fsS --connect-timeout 10 --speed-time 30 --retry 4 --retry-all-errors -H @- -o "$3" "$1"
)

# install_cfn_bootstrap URL REGION SHA256 runs nothing that has another checksum.
install_cfn_bootstrap() (
  file=$(mktemp /usr/local/bin/cfn-bootstrap.XXXXXX) || exit # /tmp may be noexec
  trap 'rm -f "$file"' EXIT
  s3_get "$1" "$2" "$file" || { echo "cannot download $1" >&2; exit 1; }
  [ "$(sha256sum <"$file" | cut -c-64)" = "$3" ] || { echo "$1 doesn't have the checksum $3" >&2; exit 1; }
  chmod 700 "$file" && "$file" install
)

# signal_failure ENDPOINT STACK RESOURCE needs neither cfn-bootstrap nor a role: it signs with the instance's identity.
signal_failure() (
  set +x
  document=$(printf %s "$(imds dynamic/instance-identity/document)" | base64 -w0)
  signature=$(imds dynamic/instance-identity/signature | tr -d '\n')
  echo "Authorization: CFN_V1 $document:$signature" |
    curl -fsS --max-time 30 --retry 4 --retry-all-errors -H @- -H 'Accept: application/json' -o /dev/null -G "$1" \
      -d Action=SignalResource -d Version=2010-05-15 -d ContentType=JSON -d Status=FAILURE \
      --data-urlencode "StackName=$2" -d "LogicalResourceId=$3" -d "UniqueId=$(imds meta-data/instance-id)"
)
