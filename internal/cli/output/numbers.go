package output

import (
	"fmt"
	"strconv"
	"time"
)

// Plural writes a count with its noun, as in "3 triggers".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(int64(n)) + " " + noun
}

// Count writes a count with commas between its thousands.
func Count(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", Count(n/1000), n%1000)
}

// Duration writes a time to three digits, and in whole seconds from a minute on.
func Duration(nanoseconds int64) string {
	d := time.Duration(nanoseconds)
	if d <= 0 {
		return "-"
	}
	unit := time.Nanosecond
	for d/unit >= 1000 && unit < time.Second {
		unit *= 10
	}
	if d >= time.Minute {
		unit = time.Second
	}
	return d.Round(unit).String()
}
