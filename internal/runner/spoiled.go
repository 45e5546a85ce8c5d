package runner

import (
	"context"
	"slices"
	"time"

	"github.com/pgincfuzz/pgincfuzz/internal/verdict"
	"github.com/pgincfuzz/pgincfuzz/oracle"
)

// setAside lets a case go on with a server that has some damage, if all of that is in
// tables of the case's own. Those are judged no further. Otherwise it returns errEnough.
func (r *run) setAside(ctx context.Context, damage []oracle.Finding) error {
	// An open transaction of the case may have locked a catalog.
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var names []string
	for _, f := range slices.DeleteFunc(slices.Clone(damage), r.spoiled.Explains) {
		relation, ok := verdict.RelationOf(f)
		if !ok {
			return errEnough
		}
		family, err := relation.Family(ctx, r.primary.Connect)
		if err != nil || family == nil {
			return errEnough
		}
		names = append(names, family...)
	}
	if names != nil {
		r.spoiled.Add(names, r.ownFindings())
	}
	return nil
}

// ownFindings leaves out those that can be the damage of a spoiled table, seen again.
func (r *run) ownFindings() []oracle.Finding {
	return slices.DeleteFunc(r.allFindings(), r.spoiled.Explains)
}
