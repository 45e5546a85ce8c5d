package shrink

import (
	"context"
	"testing"

	"github.com/pgincfuzz/pgincfuzz/model"
)

func TestUnrelatedTablesGoInTheFirstRun(t *testing.T) {
	var steps []any
	onEach := func(format string) {
		for table := 1; table <= 16; table++ {
			steps = append(steps, sql(format, table))
		}
	}
	onEach("CREATE TABLE t%d (id int PRIMARY KEY)")
	onEach("CREATE INDEX i%d ON t%[1]d (id)")
	steps = append(steps, "CREATE INDEX i17 ON t7 USING brin (id)", "BEGIN", "ANALYZE t7", "ANALYZE t8", "COMMIT", "CHECKPOINT", "VACUUM (FREEZE) t7", full())
	onEach("DELETE FROM t%d")
	c := caseOf(append(steps, incremental())...)
	for _, relation := range []string{"t7", "public.t7", "i7", "t7_pkey", "brin", "t8", ""} {
		var sizes []int
		result, err := Reduce(t.Context(), c, func(_ context.Context, c model.Case) (bool, error) {
			sizes = append(sizes, len(c.Steps))
			return planted(c), nil
		}, Options{Relation: relation, Words: []string{"redo", relation}})
		// A wrong hint costs runs, and nothing else.
		if isRight := relation != "t8" && relation != ""; err != nil || len(result.Case.Steps) != 5 || isRight && (sizes[0] != 11 || sizes[1] > 11) {
			t.Errorf("%q: %d steps after runs of %v, error %v", relation, len(result.Case.Steps), sizes, err)
		}
	}
}
