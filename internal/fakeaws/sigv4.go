package fakeaws

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

var sigV4Header = regexp.MustCompile(
	`^AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)$`)

func mac(key []byte, text string) []byte {
	h := hmac.New(sha256.New, key)
	h.Write([]byte(text))
	return h.Sum(nil)
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// payloadHash returns the hash of the body that a signature covers. The AWS CLI leaves uploads over TLS unsigned.
func payloadHash(r *http.Request, body []byte) string {
	if declared := r.Header.Get("X-Amz-Content-Sha256"); strings.Contains(declared, "UNSIGNED-PAYLOAD") {
		return declared
	}
	return digest(body)
}

// signer verifies a request's SigV4 signature for a service and a region. It returns "keys" if the static keys signed
// it, "role" if the instance's role did, and "" if the signature is missing or wrong.
func signer(r *http.Request, body []byte, service, region string) string {
	parts := sigV4Header.FindStringSubmatch(r.Header.Get("Authorization"))
	if parts == nil || !strings.HasSuffix(parts[2], "/"+region+"/"+service+"/aws4_request") {
		return ""
	}
	key, scope, signed, signature := parts[1], parts[2], parts[3], parts[4]
	who := "keys"
	secret := SecretKey
	if key == roleKey && r.Header.Get("X-Amz-Security-Token") == SessionToken {
		who = "role"
		secret = RoleSecret
	} else if key != AccessKey {
		return ""
	}
	var headers strings.Builder
	for name := range strings.SplitSeq(signed, ";") {
		headers.WriteString(name + ":" + cmp.Or(map[string]string{"host": r.Host}[name], r.Header.Get(name)) + "\n")
	}
	canonical := strings.Join([]string{
		r.Method, strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(r.URL.Path)),
		strings.ReplaceAll(r.URL.Query().Encode(), "+", "%20"), headers.String(), signed, payloadHash(r, body),
	}, "\n")
	chain := []byte("AWS4" + secret)
	for part := range strings.SplitSeq(scope, "/") {
		chain = mac(chain, part)
	}
	toSign := "AWS4-HMAC-SHA256\n" + r.Header.Get("X-Amz-Date") + "\n" + scope + "\n" + digest([]byte(canonical))
	if hex.EncodeToString(mac(chain, toSign)) != signature {
		return ""
	}
	return who
}
