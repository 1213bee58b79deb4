// Package suggest finds the name that a user probably meant.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	longestCompared = 200
	mostListed      = 40
)

// Nearest returns the candidate closest to name, or "" if none is close.
func Nearest(name string, candidates []string) string {
	if len(name) > longestCompared {
		return ""
	}
	nearest, least := "", max(2, len(name)/3)+1
	for _, candidate := range slices.Sorted(slices.Values(candidates)) {
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if distance < least && distance < max(len(name), len(candidate)) {
			nearest, least = candidate, distance
		}
	}
	return nearest
}

// Fix ends a message about an unknown name: it offers the nearest candidate,
// or else lists them under the given plural.
func Fix(name string, candidates []string, plural string) string {
	if nearest := Nearest(name, candidates); nearest != "" {
		if strings.EqualFold(nearest, name) {
			return fmt.Sprintf("did you mean %q? Upper and lower case differ", nearest)
		}
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	if len(candidates) == 0 {
		return "there are no " + plural
	}
	if len(candidates) > mostListed {
		candidates = append(slices.Clip(candidates[:mostListed]), "...")
	}
	return fmt.Sprintf("the %s are %s", plural, strings.Join(candidates, ", "))
}
