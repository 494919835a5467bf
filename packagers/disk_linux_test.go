package packagers

import (
	"os"
	"testing"
)

func TestIsFull(t *testing.T) {
	if err := os.WriteFile("/dev/full", []byte("x"), 0); !isDiskFull(err) {
		t.Errorf("%v is not a full disk", err)
	}
	if err := os.WriteFile(t.TempDir(), nil, 0); isDiskFull(err) {
		t.Errorf("%v is a full disk", err)
	}
}
