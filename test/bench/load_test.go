package main

import (
	"strings"
	"testing"
)

func TestAnswersAreChecked(t *testing.T) {
	const (
		allowed = `{"response":{"uid":"1","allowed":true}}`
		patched = `{"response":{"uid":"1","allowed":true,"patch":"W10="}}`
		denied  = `{"response":{"uid":"1","status":{"message":"no-privileged: no"}}}`
	)
	for name, test := range map[string]struct {
		want              behaviour
		answer            string
		privileged, right bool
	}{
		"a compliant Pod is allowed":  {deniesPrivileged, allowed, false, true},
		"a privileged Pod is denied":  {deniesPrivileged, denied, true, true},
		"a Pod is patched":            {patchesAll, patched, true, true},
		"a privileged Pod is allowed": {deniesPrivileged, allowed, true, false},
		"a compliant Pod is denied":   {deniesPrivileged, denied, false, false},
		"a denial has another cause":  {deniesPrivileged, strings.Replace(denied, denier, "overloaded", 1), true, false},
		"a patch is missing":          {patchesAll, allowed, false, false},
		"another review is answered":  {allowsAll, strings.Replace(allowed, "1", "2", 1), false, false},
		"the answer is no review":     {allowsAll, "overloaded", false, false},
	} {
		if got := test.want.holds([]byte(test.answer), "1", test.privileged); got != test.right {
			t.Errorf("%s: taken as right: %t", name, got)
		}
	}
}
