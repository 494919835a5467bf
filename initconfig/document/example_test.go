package document_test

import (
	"fmt"
	"log"

	"example.com/cfn-bootstrap/initconfig/document"
)

// A document keeps what a map would lose: the order of keys, each value's position, and how a number was written.
func ExampleParse() {
	root, err := document.Parse("versions.yaml", []byte("nginx: 1.20\ncurl: 8.5.0\n"))
	if err != nil {
		log.Fatal(err)
	}
	for _, field := range root.Fields {
		fmt.Println(field.Value.Pos, field.Key, field.Value.Text)
	}
	// Output:
	// versions.yaml:1:8 nginx 1.20
	// versions.yaml:2:7 curl 8.5.0
}
