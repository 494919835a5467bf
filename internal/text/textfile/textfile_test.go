package textfile

import "testing"

func TestDecode(t *testing.T) {
	for data, want := range map[string]string{
		"":                         "",
		"a":                        "a",
		"\ufeffé":                  "é",
		"\xff\xfea\x00\xe9\x00":    "aé",
		"\xfe\xff\xd8\x3d\xde\x00": "😀",
		// What isn't UTF-8 must reach the caller.
		"caf\xe9":       "caf\xe9",
		"\ufeffcaf\xe9": "caf\xe9",
	} {
		if got, err := Decode([]byte(data)); string(got) != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", data, got, err, want)
		}
	}
}
