package main

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"
)

// confirm asks whether to go on. Unless the answer is yes, the error begins with outcome.
func confirm(cmd *cobra.Command, interactive bool, outcome string) error {
	if !interactive {
		return errors.New(outcome + "; give --yes to go on, or --dry-run to only list")
	}
	cmd.PrintErr("Go on? [y/N] ")
	answer, err := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	if answer != "y" && answer != "yes" {
		return errors.New(outcome)
	}
	return nil
}
