// Package schedule reads the cron schedules of the policies that delete. The cron
// library does the arithmetic. This package refuses what the library would misread,
// and adds the year.
package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// The range of the year field, as is usual for cron.
const firstYear, lastYear = 1970, 2099

var (
	parser = cron.NewParser(cron.Second | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)
	// item is one entry of a field's list. Its groups are the start, the end and the step.
	item = regexp.MustCompile(`^(?:[*?]|([0-9a-z]+)(?:-([0-9a-z]+))?)(?:/([0-9]+))?$`)
	// relativeDay matches L, LW, 15W, 5L and 2#3.
	relativeDay = regexp.MustCompile(`^(l|lw|l-\d+|\d+w|\dl|\w+#\d+)$`)
	fullName    = regexp.MustCompile(`\b(january|february|march|april|june|july|august|september|october|november|december|` +
		`sunday|monday|tuesday|wednesday|thursday|friday|saturday)\b`)
)

// fields are in the order of the longest form, with the longest step that each takes.
var fields = [...]struct {
	name    string
	maxStep int
}{{"second", 59}, {"minute", 59}, {"hour", 23}, {"day of the month", 31}, {"month", 12}, {"weekday", 6}, {"year", lastYear - firstYear + 1}}

const weekdayField, yearField = 5, 6

// Schedule is a set of times in UTC. It is immutable.
type Schedule struct {
	times cron.Schedule
	// years are ascending, and nil if the schedule does not name any.
	years []int
}

// Parse reads five fields, or a name such as @daily. If extended is set, it also reads
// a sixth field, which is the year, and seven fields, which begin with the second.
func Parse(text string, extended bool) (*Schedule, error) {
	written := strings.Fields(strings.ToLower(text))
	switch {
	case len(written) == 0:
		return nil, errors.New("it is empty")
	case strings.Contains(written[0], "tz="):
		return nil, errors.New("a time zone is not supported: schedules are in UTC")
	case written[0] == "@every":
		return nil, errors.New("@every is not supported: write a step, such as */5 * * * *")
	case written[0] == "@midnight":
		return nil, errors.New("@midnight never runs in Kyverno: write @daily to have it run")
	case len(written) == 1 && strings.HasPrefix(written[0], "@"):
		times, err := parser.Parse(written[0])
		return &Schedule{times: times}, err
	case len(written) == 5, len(written) == 6 && extended:
		return parseFields(slices.Insert(written, 0, "0"))
	case len(written) == 7 && extended:
		return parseFields(written)
	case extended:
		return nil, fmt.Errorf("expected 5 to 7 fields, found %d", len(written))
	default:
		return nil, fmt.Errorf("expected 5 fields, found %d", len(written))
	}
}

// parseFields reads fields that begin with the second.
func parseFields(written []string) (s *Schedule, err error) {
	for i := range written {
		if written[i], err = normalize(written[i], i); err != nil {
			return nil, fmt.Errorf("%s: %w", fields[i].name, err)
		}
	}
	s = new(Schedule)
	if s.times, err = parser.Parse(strings.Join(written[:yearField], " ")); err != nil {
		return nil, err
	}
	if len(written) > yearField {
		s.years, err = parseYears(written[yearField])
	}
	return s, err
}

// normalize checks the form of a field, and spells its names as the library does.
func normalize(text string, index int) (string, error) {
	items := strings.Split(fullName.ReplaceAllStringFunc(text, func(name string) string { return name[:3] }), ",")
	for i, entry := range items {
		parts := item.FindStringSubmatch(entry)
		if relativeDay.MatchString(entry) {
			return "", fmt.Errorf("the marks L, W and # are not supported, as in %q", strings.ToUpper(entry))
		}
		if parts == nil {
			return "", fmt.Errorf("%q is not a value, a range or a step", entry)
		}
		// The library would read */90 as every 60 minutes. Kyverno never runs
		// */60, so a stored policy that has it must not begin to delete.
		if step, err := strconv.Atoi(parts[3]); parts[3] != "" && (err != nil || step < 1 || step > fields[index].maxStep) {
			return "", fmt.Errorf("the step of %q must be from 1 to %d", entry, fields[index].maxStep)
		}
		if index == weekdayField && entry == "7" {
			items[i] = "0"
		}
	}
	return strings.Join(items, ","), nil
}

// parseYears reads a field that normalize has accepted.
func parseYears(text string) (years []int, _ error) {
	for entry := range strings.SplitSeq(text, ",") {
		parts := item.FindStringSubmatch(entry)
		// What is no number counts as 0, which is out of range.
		from, _ := strconv.Atoi(parts[1])
		to, _ := strconv.Atoi(parts[2])
		step, _ := strconv.Atoi(parts[3])
		switch {
		case parts[1] == "":
			from, to = firstYear, lastYear
		case parts[2] == "" && step > 0:
			to = lastYear
		case parts[2] == "":
			to = from
		}
		if from < firstYear || to > lastYear || from > to {
			return nil, fmt.Errorf("year: %q is not within %d-%d (six fields end with the year, and only seven begin with the second)", entry, firstYear, lastYear)
		}
		for year := from; year <= to; year += max(step, 1) {
			years = append(years, year)
		}
	}
	slices.Sort(years)
	return slices.Compact(years), nil
}

// Next returns the first scheduled time after a moment, and false if there is none.
func (s *Schedule) Next(after time.Time) (time.Time, bool) {
	after = after.UTC() // the library works in the zone of the time that it is given
	if s.years == nil {
		next := s.times.Next(after)
		return next, !next.IsZero()
	}
	for _, year := range s.years {
		if year < after.Year() {
			continue
		}
		from := after
		if year > after.Year() {
			from = time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC).Add(-time.Second)
		}
		if next := s.times.Next(from); next.Year() == year {
			return next, true
		}
	}
	return time.Time{}, false
}
