package archive

import (
	"strings"

	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

// hasSpecialFiles is false, so symbolic links are skipped along with FIFOs and devices.
// On Windows a file also has a short name, so a link from the archive could not be told apart from one of the host's.
const hasSpecialFiles = false

// isValidName rejects a path with a component that ends in a dot or a space.
// Windows drops those characters, so ".. " would lead out of the directory.
func isValidName(clean string) bool {
	for part := range strings.SplitSeq(clean, "/") {
		if part != "." && strings.TrimRight(part, ". ") != part {
			return false
		}
	}
	return true
}

// asUnpacked makes every member writable, as AWS's cfn-init does with a zip's members.
func asUnpacked(atomicfile.Attributes) atomicfile.Attributes {
	return atomicfile.Attributes{Mode: 0o666}
}
