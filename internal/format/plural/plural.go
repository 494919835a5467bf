// Package plural words a number of things.
package plural

import "fmt"

// Of returns "1 signal" or "3 signals". The noun must be one whose plural adds an s.
func Of(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
