package main

import (
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"strings"
)

// pemKey returns random PEM text that is as long as a 2,048-bit RSA key.
func pemKey() string {
	key := make([]byte, 1218)
	_, _ = rand.Read(key) // it never fails
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}

// masking has a command print 5 MB that looks like keys, in a run that has put some secrets into a file.
func masking(count int, newSecret func() string) func(bench) result {
	return func(b bench) result {
		var references strings.Builder
		for i := range count {
			b.PutSecret(fmt.Sprint("/secret", i), newSecret())
			fmt.Fprintf(&references, "{{instance:ssm:/secret%d}}", i)
		}
		sh("head -c 3700000 /dev/urandom | base64 >output")
		b.config(fmt.Sprintf(`"files": {"/data/secrets": {"content": %q}},
			"commands": {"a": {"command": "cat /root/output"}}`, &references))
		return timing{command: runInit}.measure()
	}
}
