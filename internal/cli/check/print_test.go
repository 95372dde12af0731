package check

import "testing"

func TestShellWord(t *testing.T) {
	for text, want := range map[string]string{"a,b:c": "a,b:c", "": "''", "[*] $HOME": "'[*] $HOME'", "a=='b'": `'a=='\''b'\'''`} {
		if got := shellWord(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
