package output

import "testing"

func TestColourDoesNotMoveColumns(t *testing.T) {
	rows := [][]string{{"RESULT", "RULE", "NOTE"}, {"Fail", "é\tb", ""}}
	var columns Columns
	for _, row := range rows {
		columns.Fit(row)
	}
	got := ""
	for _, row := range rows {
		got += columns.Line(row, func(_ int, cell string) string { return Palette(cell == "Fail").Red(cell) })
	}
	if want := "RESULT  RULE  NOTE\n\x1b[31mFail\x1b[0m    é\\tb\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
