package display

import "fmt"

// Count returns "1 signal" or "3 signals". The noun must be one whose plural adds an s.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
