package pass

import (
	"errors"
	"fmt"
)

// wordedFailures is how many of a step's errors its message spells out.
const wordedFailures = 3

// failures collects the errors of a step.
type failures struct {
	first []error
	count int
}

func (f *failures) add(err error) {
	if err == nil {
		return
	}
	f.count++
	if f.count <= wordedFailures {
		f.first = append(f.first, err)
	}
}

func (f *failures) err() error {
	if more := f.count - len(f.first); more > 0 {
		return fmt.Errorf("%w\nand %d more", errors.Join(f.first...), more)
	}
	return errors.Join(f.first...)
}
