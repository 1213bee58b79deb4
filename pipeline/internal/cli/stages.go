package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/quench/quench/pipeline/internal/reference"
	"github.com/quench/quench/pipeline/internal/suggest"
	"github.com/quench/quench/pipeline/internal/workspace"
	"github.com/spf13/cobra"
)

func (a *app) stagesCommand() *cobra.Command {
	var markdown bool
	command := &cobra.Command{
		Use: "stages [USE]", Short: "List the stages, or document one",
		Args: arguments(0, 1), ValidArgs: a.catalog.Uses(),
		RunE: func(_ *cobra.Command, args []string) error {
			stages := reference.Describe(a.catalog)
			for _, name := range args {
				stages = slices.DeleteFunc(stages, func(s reference.Stage) bool { return s.Use != name && !strings.HasPrefix(s.Use, name+".") })
				if len(stages) == 0 {
					return workspace.Usagef("unknown stage %q; %s", name, suggest.Fix(name, a.catalog.Uses(), "registered stages"))
				}
			}
			write := reference.List
			switch {
			case a.json:
				return printJSON(stages)
			case markdown:
				write = reference.Markdown
			case len(args) == 1 && len(stages) == 1:
				write = reference.Help
			}
			_, err := fmt.Print(write(stages))
			return err
		},
	}
	command.Flags().BoolVar(&markdown, "markdown", false, "print the whole reference as Markdown")
	return command
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use: "schema", Short: "Print a JSON Schema of study files, for editors",
		Args: arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			encoder := json.NewEncoder(os.Stdout)
			encoder.SetIndent("", "  ")
			return encoder.Encode(reference.StudySchema(a.catalog))
		},
	}
}
