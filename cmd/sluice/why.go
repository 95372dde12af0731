package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"sluice.dev/sluice/internal/cli/output"
	"sluice.dev/sluice/internal/cli/why"
	"sluice.dev/sluice/internal/policy/manifest"
)

type whyOptions struct {
	sessionFlags
	namespace, operation string
	all, exception       bool
}

func newWhyCommand() *cobra.Command {
	var o whyOptions
	cmd := &cobra.Command{
		Use:   "why {FILE | KIND/NAME}...",
		Short: "Say what denies, warns of or changes an object",
		Long: `Why judges objects by the cluster's own policies and exceptions, as admission
would if you sent them. It shows each policy that denies, warns of or changes an
object, with the field, the value and the fix. A FILE is a file, a directory, or
- for standard input. KIND/NAME is a stored object. It never writes.

The exit code is 1 if an object would be denied, or cannot be judged.`,
		Example: `  sluice why pod.yaml
  sluice why deployment/cart -n shop
  sluice why pod.yaml --exception | kubectl apply -f -`,
		RunE: o.run,
	}
	o.addFlags(cmd)
	flags := cmd.Flags()
	o.options.AddSettings(flags)
	o.options.AddExemptions(flags)
	o.options.UseSluicesRights()
	flags.Lookup("workers").Hidden = true // objects are judged in order
	flags.StringVarP(&o.namespace, "namespace", "n", "", "Namespace of the objects that name none. The default is that of the kubeconfig context.")
	flags.StringVar(&o.operation, "operation", "", "CREATE, UPDATE or DELETE. The default is UPDATE for a file whose object is stored, and otherwise CREATE.")
	flags.BoolVar(&o.all, "all", false, "Show audited violations too, and cut nothing short.")
	flags.BoolVar(&o.exception, "exception", false, "Print the narrowest PolicyExceptions that would admit the objects instead.")
	return cmd
}

func (o *whyOptions) run(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("give a file, or KIND/NAME of a stored object")
	}
	o.operation = strings.ToUpper(o.operation)
	if !slices.Contains([]string{"", "CREATE", "UPDATE", "DELETE"}, o.operation) {
		return fmt.Errorf("--operation must be CREATE, UPDATE or DELETE, not %q", o.operation)
	}
	stored := slices.DeleteFunc(slices.Clone(args), isPath)
	documents, warnings, err := manifest.Read(slices.DeleteFunc(args, func(arg string) bool { return !isPath(arg) }), cmd.InOrStdin())
	printWarnings(cmd, warnings)
	if err != nil {
		return err
	}
	if len(documents)+len(stored) == 0 {
		return errors.New("found no objects to judge")
	}
	session, err := o.connect(cmd)
	if err != nil {
		return err
	}
	defer session.Close()
	printWarnings(cmd, session.Warnings)
	admission, err := session.Admission()
	if err != nil {
		return err
	}
	judge, err := why.NewJudge(cmd.Context(), admission)
	if err != nil {
		return err
	}
	subjects, err := o.subjects(cmd, judge, documents, stored)
	if err != nil {
		return err
	}
	if o.exception {
		return o.printExceptions(cmd, judge, subjects)
	}
	return o.printAnswers(cmd, judge, subjects)
}

var (
	kindAndName  = regexp.MustCompile(`^[a-zA-Z][\w.-]*/[^/]+$`)
	manifestName = regexp.MustCompile(`(?i)\.(ya?ml|json)$`)
)

// isPath tells a path from KIND/NAME. A file that exists wins.
func isPath(arg string) bool {
	_, err := os.Lstat(arg)
	return err == nil || !kindAndName.MatchString(arg) || manifestName.MatchString(arg)
}

func (o *whyOptions) subjects(cmd *cobra.Command, judge *why.Judge, documents []manifest.Document, stored []string) (subjects []why.Subject, err error) {
	if o.namespace == "" {
		if o.namespace, _, err = o.cluster.loader().Namespace(); err != nil {
			return nil, fmt.Errorf("read the kubeconfig: %w", err)
		}
	}
	if err := checkNamespace("namespace", o.namespace); err != nil {
		return nil, err
	}
	operation := admissionv1.Operation(o.operation)
	for _, document := range documents {
		for _, warning := range document.Warnings {
			printWarnings(cmd, []string{warning.Error()})
		}
		subject, err := judge.FromFile(cmd.Context(), document, o.namespace, operation)
		if err != nil {
			return nil, err
		}
		subjects = append(subjects, subject)
	}
	for _, arg := range stored {
		kind, name, _ := strings.Cut(arg, "/")
		subject, err := judge.FromCluster(cmd.Context(), kind, o.namespace, name, operation)
		if err != nil {
			return nil, err
		}
		subjects = append(subjects, subject)
	}
	return subjects, nil
}

func (o *whyOptions) printAnswers(cmd *cobra.Command, judge *why.Judge, subjects []why.Subject) error {
	var answers []*why.Answer
	for _, subject := range subjects {
		answer, err := judge.Answer(cmd.Context(), subject)
		if err != nil {
			return err
		}
		answers = append(answers, answer)
	}
	err := o.print(cmd, map[string][]*why.Answer{"objects": answers}, func(out *bytes.Buffer) {
		for i, answer := range answers {
			if i > 0 {
				out.WriteString("\n")
			}
			why.Write(out, answer, o.all, output.PaletteFor(cmd.OutOrStdout()))
		}
	})
	if err == nil && slices.ContainsFunc(answers, func(a *why.Answer) bool { return a.Verdict == why.Denied || a.Verdict == why.Undecided }) {
		return &exitError{code: 1}
	}
	return err
}

func (o *whyOptions) printExceptions(cmd *cobra.Command, judge *why.Judge, subjects []why.Subject) error {
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}}
	var documents [][]byte
	for _, subject := range subjects {
		exceptions, err := judge.ExceptionsFor(cmd.Context(), subject)
		if err != nil {
			return err
		}
		for _, exception := range exceptions {
			text, err := yaml.Marshal(exception.Object)
			if err != nil {
				return err
			}
			list.Items, documents = append(list.Items, *exception), append(documents, text)
		}
	}
	switch {
	case len(documents) == 0:
		cmd.PrintErrln("Nothing is denied, so no exception is needed.")
	case judge.ExceptionNamespace == "":
		printWarnings(cmd, []string{"exceptions count only once Sluice runs with --exception-namespace; if it does, give this command the same flag"})
	}
	return o.print(cmd, list, func(out *bytes.Buffer) { out.Write(bytes.Join(documents, []byte("---\n"))) })
}
