package jmespath

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"sluice.dev/sluice/pkg/engine/internal/scope"
	"sluice.dev/sluice/pkg/engine/internal/value"
)

var timeFunctions = []definition{
	{signature: "time_add(time string, duration string) string", note: "The time moved by a duration, which may be negative.", call: shifted(time.Time.Add)},
	{signature: "time_after(a string, b string) boolean", note: "Whether a is later than b.", call: onTimes(2, func(t times) value.Value { return value.Bool(t[0].After(t[1])) })},
	{signature: "time_before(a string, b string) boolean", note: "Whether a is earlier than b.", call: onTimes(2, func(t times) value.Value { return value.Bool(t[0].Before(t[1])) })},
	{signature: "time_between(time string, from string, to string) boolean", note: "Whether the time is later than from and earlier than to.", call: onTimes(3, between)},
	{signature: "time_diff(from string, to string) string", note: "The duration between two times.", call: onTimes(2, func(t times) value.Value { return durationValue(t[1].Sub(t[0])) })},
	{signature: "time_now() string", note: "The current time in the local zone.", call: onTimes(0, func(times) value.Value { return timeValue(time.Now()) })},
	{signature: "time_now_utc() string", note: "The current time in UTC.", call: onTimes(0, func(times) value.Value { return timeValue(time.Now().UTC()) })},
	{signature: "time_parse(layout string, text string) string", note: "Converts from a Go layout to RFC 3339. A layout that is an integer means Unix seconds.", call: timeParse},
	{signature: "time_since(layout string, from string, to string) string", note: "The duration between two times. Left empty, layout is RFC 3339 and to is now.", call: timeSince},
	{signature: "time_to_cron(time string) string", note: "The cron schedule for that minute, in the time's own zone.", call: onTimes(1, func(t times) value.Value { return value.String(Cron(t[0])) })},
	{signature: "time_truncate(time string, duration string) string", note: "The time rounded down to a multiple of the duration.", call: shifted(time.Time.Truncate)},
	{signature: "time_utc(time string) string", note: "The same instant in UTC.", call: onTimes(1, func(t times) value.Value { return timeValue(t[0].UTC()) })},
}

// Cron returns the five fields of a cron schedule that includes t.
func Cron(t time.Time) string {
	return fmt.Sprintf("%d %d %d %d %d", t.Minute(), t.Hour(), t.Day(), t.Month(), t.Weekday())
}

func timeValue(t time.Time) value.Value         { return value.String(t.Format(time.RFC3339)) }
func durationValue(d time.Duration) value.Value { return value.String(d.String()) }

type times [3]time.Time

// onTimes is the body of a function of count RFC 3339 times.
func onTimes(count int, f func(times) value.Value) body {
	return func(_ *scope.Scope, a args) (_ value.Value, err error) {
		var t times
		for i := range count {
			if t[i], err = time.Parse(time.RFC3339, a[i].Str()); err != nil {
				return null, err
			}
		}
		return f(t), nil
	}
}

func between(t times) value.Value { return value.Bool(t[0].After(t[1]) && t[0].Before(t[2])) }

func shifted(shift func(time.Time, time.Duration) time.Time) body {
	return func(_ *scope.Scope, a args) (value.Value, error) {
		t, err := time.Parse(time.RFC3339, a[0].Str())
		if err != nil {
			return null, err
		}
		d, err := time.ParseDuration(a[1].Str())
		if err != nil {
			return null, err
		}
		return timeValue(shift(t, d)), nil
	}
}

func timeParse(_ *scope.Scope, a args) (value.Value, error) {
	layout, text := a[0].Str(), a[1].Str()
	if _, err := strconv.ParseInt(layout, 10, 64); err == nil {
		seconds, err := strconv.ParseInt(text, 10, 64)
		return timeValue(time.Unix(seconds, 0).UTC()), err
	}
	t, err := time.Parse(layout, text)
	return timeValue(t), err
}

func timeSince(_ *scope.Scope, a args) (value.Value, error) {
	layout := cmp.Or(a[0].Str(), time.RFC3339)
	from, err := time.Parse(layout, a[1].Str())
	if err != nil {
		return null, err
	}
	if a[2].Str() == "" {
		return durationValue(time.Since(from)), nil
	}
	to, err := time.Parse(layout, a[2].Str())
	return durationValue(to.Sub(from)), err
}
