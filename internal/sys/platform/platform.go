// Package platform holds the rules that differ with the operating system that the helpers run on.
package platform

import (
	"fmt"

	"example.com/cfn-bootstrap/initconfig"
)

// RequireLinux returns an error on Windows, saying that feature is not available and what to do instead. Elsewhere it
// returns nil.
func RequireLinux(feature, instead string) error {
	if Target == initconfig.Windows {
		return fmt.Errorf("%s is not available on Windows; %s", feature, instead)
	}
	return nil
}
