package presigned

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"example.com/cfn-bootstrap/internal/text/display"
)

// ParseHandle returns the URL of a wait handle, which templates often pass in base64.
func ParseHandle(text string) (string, error) {
	address := strings.TrimSpace(text)
	if !isHTTP(address) {
		encoded := strings.Join(strings.Fields(text), "")
		decoded, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
		address = strings.TrimSpace(string(decoded))
	}
	if !isHTTP(address) {
		return "", errors.New("the wait handle is neither a URL nor one in base64")
	}
	_, err := parseVerbatim(address)
	return address, err
}

func isHTTP(s string) bool {
	return strings.HasPrefix(s, "https://") || strings.HasPrefix(s, "http://")
}

// Signal is the message that is sent to a wait handle.
type Signal struct {
	Status   string
	Reason   string
	Data     string
	UniqueID string `json:"UniqueId"`
}

// Body returns the signal as JSON, with Reason reduced to ASCII and shortened to fit [MaxBody]. It returns an error if
// the signal is too long even without a reason.
func (s Signal) Body() ([]byte, error) {
	body, ok := Fit(display.ASCII(s.Reason), func(reason string) []byte {
		s.Reason = reason
		return Marshal(s)
	})
	if !ok {
		return nil, fmt.Errorf("the data makes the signal %d bytes long, and CloudFormation takes at most 4,096",
			len(body))
	}
	return body, nil
}

// Marshal returns an answer as JSON, without HTML escapes, which would waste some of [MaxBody].
func Marshal(answer any) []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(answer); err != nil {
		panic(err) // answers are our own plain types
	}
	return bytes.TrimSpace(b.Bytes())
}
