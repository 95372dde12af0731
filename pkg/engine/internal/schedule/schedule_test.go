package schedule

import (
	"strings"
	"testing"
	"time"
)

func TestNext(t *testing.T) {
	// This is a Wednesday, at 10:07:30 in UTC.
	after := time.Date(2031, time.April, 9, 12, 7, 30, 0, time.FixedZone("east", 2*60*60))
	for text, want := range map[string]string{
		"* * * * *":               "2031-04-09 10:08:00",
		" */15  *\t* * ? ":        "2031-04-09 10:15:00",
		"*/59 * * * *":            "2031-04-09 10:59:00",
		"5/20 3,11 * * *":         "2031-04-09 11:05:00",
		"@daily":                  "2031-04-10 00:00:00",
		"0 0 * * 7":               "2031-04-13 00:00:00",
		"0 0 * June Monday-FRI":   "2031-06-02 00:00:00",
		"0 0 20 * sat":            "2031-04-12 00:00:00",
		"0 0 29 2 *":              "2032-02-29 00:00:00",
		"0 0 30 2 *":              "never",
		"0 0 1 1 * 2020":          "never",
		"0 0 1 1 * 2031":          "never",
		"0 0 1 1 * 2090":          "2090-01-01 00:00:00",
		"0 0 29 2 * 2033-2040":    "2036-02-29 00:00:00",
		"0 0 1 1 * 2030/7":        "2037-01-01 00:00:00",
		"10 * * * * *":            "2031-04-09 10:10:00",
		"*/20 * * * * * 2031,204": "error",
		"*/20 * * * * * *":        "2031-04-09 10:07:40",
	} {
		got := "error"
		if s, err := Parse(text, true); err == nil {
			got = "never"
			if next, found := s.Next(after); found {
				got = next.Format(time.DateTime)
			}
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, c := range []struct {
		text     string
		extended bool
		want     string
	}{
		{" ", true, "it is empty"},
		{"* * * * * *", false, "expected 5 fields, found 6"},
		{"* * * *", true, "expected 5 to 7 fields, found 4"},
		{"TZ=UTC", true, "a time zone is not supported"},
		{"CRON_TZ=Asia/Tokyo 0 0 * * *", true, "a time zone is not supported"},
		{"@every 1m", false, "@every is not supported"},
		{"@often", false, "unrecognized descriptor"},
		{"0 0 L * *", true, `day of the month: the marks L, W and # are not supported, as in "L"`},
		{"0 0 15W * *", true, `as in "15W"`},
		{"0 0 * * 5L", true, `weekday: the marks L, W and # are not supported`},
		{"0 0 * * 2#3", true, `as in "2#3"`},
		{"*/90 * * * *", false, `minute: the step of "*/90" must be from 1 to 59`},
		{"*/60 * * * *", false, "must be from 1 to 59"},
		{"0 */24 * * *", true, "must be from 1 to 23"},
		{"@midnight", false, "write @daily"},
		{"*/0 * * * *", false, "must be from 1 to 59"},
		{"*-5 * * * *", false, `"*-5" is not a value`},
		{", * * * *", false, `"" is not a value`},
		{"61 * * * *", false, "above maximum"},
		{"0 0 * * 1-7", true, "above maximum"},
		{"0 0 3 * * mon", true, "six fields end with the year"},
	} {
		if _, err := Parse(c.text, c.extended); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"*/5 1-3 ? jan,may 7", "0 0 0 30 2 * 2030/2", "TZ=", "@hourly"} {
		f.Add(seed)
	}
	after := time.Date(2031, time.April, 9, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := Parse(text, true); err == nil {
			if next, found := s.Next(after); found && !next.After(after) {
				t.Errorf("%q: %v is not after %v", text, next, after)
			}
		}
	})
}
