package pattern

import (
	"strings"
	"testing"

	"sluice.dev/sluice/pkg/engine/internal/value"
)

func TestScalars(t *testing.T) {
	for _, tc := range []struct{ pattern, matches, rejects string }{
		{`false`, `[false]`, `[true, "false", null, 0]`},
		{`8`, `[8, "8"]`, `["8.0", 9, null, true]`},
		{`0`, `[0]`, `[null, "", false]`},
		{`1.5`, `[1.5, "1.50"]`, `[1, "x"]`},
		{`null`, `[null, 0, "", false]`, `[{}, [], 1, "0", true]`},
		{`""`, `["", null]`, `["a", 0]`},
		{`"false"`, `[false, "false"]`, `[true, null]`},
		{`"?*"`, `["a", 0, false, 1.5]`, `["", null, {}]`},
		{`"8"`, `[8, "8.0", "8000m"]`, `[9, null]`},
		{`"0"`, `[null, 0, "0s", "0Mi"]`, `["Mi", "", false]`},
		{`"!root"`, `["app", 1]`, `["root", null, {}]`},
		{`"!5"`, `[null, 4, "x"]`, `[5, "5.0"]`},
		{`"!1.2.3-4"`, `["1.3.0-9"]`, `["1.2.3-4"]`},
		{`"<5"`, `[null, 4, 4.5, "-1"]`, `[5, "x", true]`},
		{`"> 0"`, `[1, "1m", 0.5]`, `[0, null]`},
		{`"<=2Gi"`, `[null, "2048Mi", "1.5Gi"]`, `["2049Mi", "3G"]`},
		{`">=1h"`, `["60m", "1h30m"]`, `["59m", 7200, null]`},
		{`">=1.9.0"`, `["1.10.0"]`, `["1.9.0-rc.1", "latest"]`},
		{`">1"`, `["1e3"]`, `["1e999999999"]`},
		{`"-5-5"`, `[-5, 5, null]`, `[6, -6, "x"]`},
		{`"64Mi-1Gi"`, `["64Mi", "1024Mi"]`, `["63Mi", "2Gi"]`},
		{`"10s!-2h"`, `["9s", "3h"]`, `["10s", "2h", "x"]`},
		{`"2024-01"`, `["2024-01"]`, `[2024, 1]`},
		{`"1 - 5"`, `["1 - 5"]`, `[3]`},
		{`"a* & !ab | >10 & <20"`, `["ac", 15, "a* & !ab | >10 & <20"]`, `["ab", 20, "b"]`},
		{`"! | <"`, `["!", "<"]`, `["a"]`},
		{`"9007199254740993"`, `[9007199254740993]`, `[9007199254740992]`},
	} {
		p := Compile(value.MustParse(tc.pattern))
		for want, values := range map[bool]string{true: tc.matches, false: tc.rejects} {
			for _, v := range value.MustParse(values).Items() {
				if got := p.Holds(v); got != want {
					t.Errorf("%s on %s = %t, want %t", tc.pattern, v, got, want)
				}
			}
		}
	}
}

func TestInRange(t *testing.T) {
	for _, tc := range []struct {
		value, text string
		in, isRange bool
	}{
		{`5`, "1-5", true, true},
		{`"512Mi"`, "1Gi-2Gi", false, true},
		{`{}`, "0-5", false, true},
		{`9`, "1!-5", false, false},
		{`"a-b"`, "a-b", false, false},
		{`1`, "1-", false, false},
	} {
		if in, isRange := InRange(value.MustParse(tc.value), tc.text); in != tc.in || isRange != tc.isRange {
			t.Errorf("InRange(%s, %q) = %t, %t, want %t, %t", tc.value, tc.text, in, isRange, tc.in, tc.isRange)
		}
	}
}

func FuzzStringPattern(f *testing.F) {
	for _, seed := range [][2]string{
		{"a*|b?", "ab"}, {">=1.5Gi & <2e3", "1e-999"}, {"-5--1", "-3"}, {"1s!-2h", "1m"}, {"<1.2.3", "1.2.3-a"}, {"!", ""}, {"5", "+5."},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, text, subject string) {
		v := value.String(subject)
		holds := func(text string) bool { return Compile(value.String(text)).Holds(v) }

		if !holds(subject) {
			t.Errorf("%q does not match itself", subject)
		}
		if !holds(text + "|*") {
			t.Errorf("%q|* rejects %q", text, subject)
		}
		if strings.ContainsAny(subject, "|&!<>") || strings.Contains(text, "|") || text == subject {
			return // the subject may be the whole pattern, which matches at once
		}
		if holds(text) != holds(text+" & "+text) {
			t.Errorf("%q on %q changes when repeated", text, subject)
		}
		if !strings.Contains(text, "&") && text != "" && !strings.HasPrefix(text, "=") && holds("<"+text) && holds(">="+text) {
			t.Errorf("%q is both below and not below %q", subject, text)
		}
	})
}
