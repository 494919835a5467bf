package secret

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func redactorOf(values ...string) *Redactor {
	var r Redactor
	for _, value := range values {
		r.Add(NewValue(value))
	}
	return &r
}

func TestOutput(t *testing.T) {
	for _, c := range []struct{ value, text, want string }{
		{"hunter2", "xhunter2y hunter", "x****y hunter"},
		{"hunter2\n", "is hunter2.", "is ****."},
		{"line one\r\n  line two\n}", "2: line two\n1: line one }", "2: ****\n1: **** }"},
		{"pa\"s<é\nw", `"pa\"s<\u00e9\nw" "pa\"s<é\nw" "pa\"s\u003cé\nw"`, `"****" "****" "****"`},
		{"p@ss w&rd", "?a=p%40ss+w%26rd&b=p%40ss%20w%26rd", "?a=****&b=****"},
		{"a/b (c)*~", "a%2fb+%28c%29%2a~ a/b%20%28c%29%2A~ a%2Fb%20(c)*~", "**** **** ****"},
		{"a/b (c)*~", `a%2Fb+%28c%29*%7E a%2Fb+%28c%29%2A%7E "a\/b (c)*~"`, `**** **** "****"`},
		{"it's mine", `+ echo 'it'\''s mine'`, "+ echo '****'"},
		{`{"user": "app", "keys": [{"k": "s3cr\u0065t"}]}`, "app s3cret", "app ****"},
		{"hunter2", "aHVudGVyMgo= dTpodW50ZXIy dXM6aHVudGVyMg==", "****go= dTp**** dXM6****g=="},
		{"abab", "ababab abab", "**** ****"},
		{"42", "42 x=42, 142 42nd 42", "**** x=****, 142 42nd ****"},
		{"", "a b", "a b"},
		{"     ", "a      b", "a      b"},
	} {
		if got := redactorOf(c.value).Output(c.text); got != c.want {
			t.Errorf("%q in %q: got %q, want %q", c.value, c.text, got, c.want)
		}
	}
}

func TestWrappedBase64(t *testing.T) {
	value := strings.Repeat("0123456789", 9)
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	if got := redactorOf(value).Output(encoded[:76] + "\n" + encoded[76:]); got != "****\n****" {
		t.Errorf("got %q", got)
	}
}

func TestOverlappingValuesLeaveNothing(t *testing.T) {
	if got := redactorOf("abcdef", "defghi", "bcde").Output("<abcdefghi>"); got != "<****>" {
		t.Errorf("got %q", got)
	}
}

func TestMessageKeepsItsNumbers(t *testing.T) {
	if got := redactorOf("1", "hunter2").Message("hunter2: status 1"); got != "****: status 1" {
		t.Errorf("got %q", got)
	}
}

func TestWriterHoldsBackOnlyWhatItMust(t *testing.T) {
	var out strings.Builder
	w := redactorOf("hunter2").Writer(&out)
	for _, step := range [][2]string{{"Go? ", "Go? "}, {"hun", "Go? "}, {"gry hunter2", "Go? hungry ****"}} {
		if _, err := io.WriteString(w, step[0]); err != nil || out.String() != step[1] {
			t.Fatalf("after %q: %q, %v", step[0], &out, err)
		}
	}
}

func TestChunksMakeNoDifference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.RuneFrom([]rune("ab \n")), 0, 8, -1)
		values := rapid.SliceOfN(text, 1, 3).Draw(t, "values")
		chunks := rapid.SliceOf(rapid.OneOf(text, rapid.SampledFrom(values))).Draw(t, "chunks")
		size := rapid.IntRange(1, 9).Draw(t, "size")
		r := redactorOf(values...)
		whole := strings.Join(chunks, "")
		var out strings.Builder
		w := r.Writer(&out)
		for rest := whole; rest != ""; rest = rest[min(size, len(rest)):] {
			_, _ = io.WriteString(w, rest[:min(size, len(rest))])
		}
		_ = w.Close()
		if want := r.Output(whole); out.String() != want {
			t.Fatalf("got %q, want %q", &out, want)
		}
		for _, value := range values {
			if len(strings.TrimSpace(value)) >= minLength && strings.Contains(out.String(), value) {
				t.Fatalf("%q is in %q", value, &out)
			}
		}
	})
}

// maskSlowly is the definition of masking: every match of every pattern is hidden.
func maskSlowly(text string, patterns []string) string {
	isWordAt := func(i int) bool { return i >= 0 && i < len(text) && isAlphanumeric(text[i]) }
	var masked strings.Builder
	hiddenTo, afterHidden := 0, false
	for i := range len(text) {
		for _, p := range patterns {
			if strings.HasPrefix(text[i:], p) && (len(p) >= minLength || !isWordAt(i-1) && !isWordAt(i+len(p))) {
				hiddenTo = max(hiddenTo, i+len(p))
			}
		}
		if i >= hiddenTo {
			masked.WriteByte(text[i])
		} else if !afterHidden {
			masked.WriteString(Mask)
		}
		afterHidden = i < hiddenTo
	}
	return masked.String()
}

func TestOnePassFindsEveryMatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.RuneFrom([]rune("ab-")), 1, 8, -1)
		texts := rapid.SliceOfN(text, 1, 12).Draw(t, "patterns")
		chunks := rapid.SliceOf(rapid.OneOf(text, rapid.SampledFrom(texts))).Draw(t, "chunks")
		var out strings.Builder
		w := &Writer{out: &out}
		for _, pattern := range texts {
			w.patterns.add(pattern)
		}
		for _, chunk := range chunks {
			_, _ = io.WriteString(w, chunk)
		}
		_ = w.Close()
		if want := maskSlowly(strings.Join(chunks, ""), texts); out.String() != want {
			t.Fatalf("got %q, want %q", &out, want)
		}
	})
}

func BenchmarkWriter(b *testing.B) {
	keys := make([]string, 1000)
	for i := range keys {
		key := make([]byte, 1200)
		_, _ = rand.Read(key)
		keys[i] = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	}
	for _, values := range [][]string{{"hunter2"}, {"42", "p@ss<w\"rd-7c1"}, keys[:10], keys[:100], keys} {
		b.Run(fmt.Sprint(len(values), "-values"), func(b *testing.B) {
			w := redactorOf(values...).Writer(io.Discard)
			chunk := bytes.Repeat([]byte("Unpacking libexample1:amd64 (1.2.3-4) over (1.2.3-3) ...\n"), 512)
			b.SetBytes(int64(len(chunk)))
			for b.Loop() {
				_, _ = w.Write(chunk)
			}
		})
	}
}
