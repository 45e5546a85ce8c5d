package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pgincfuzz/pgincfuzz/model"
)

func caseOfActions(actions ...model.Action) model.Case {
	var c model.Case
	for _, a := range actions {
		c.Steps = append(c.Steps, model.Step{Action: a})
	}
	return c
}

func mustPlan(t *testing.T, actions ...model.Action) *Plan {
	t.Helper()
	p, err := Compile(caseOfActions(actions...))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func restartWith(name, value string) model.Restart {
	return model.Restart{Settings: []model.Setting{{Name: name, Value: value}}}
}

// describeBackups writes each backup as its name, its base and whatever is unusual about it.
func describeBackups(backups []*Backup) string {
	var all []string
	for _, b := range backups {
		text := b.Name
		if b.Base != nil {
			text += "<" + b.Base.Name
		}
		if b.Server.Number != 0 {
			text += fmt.Sprint("@", b.Server.Number)
		}
		text += map[Outcome]string{Refuse: " refuse", Either: " either"}[b.Expected()]
		if b.Killed {
			text += " killed"
		}
		if b.Abandoned {
			text += " abandoned"
		}
		all = append(all, text)
	}
	return strings.Join(all, ", ")
}

func TestPlannedBackups(t *testing.T) {
	var (
		full, incr  = model.Backup{}, model.Backup{Incremental: true}
		held        = model.Backup{Incremental: true, Overlap: model.HoldFirst}
		standby     = model.Standby{Op: model.StartStandby}
		fromStandby = model.Backup{Incremental: true, FromStandby: true}
		target      = model.Target{Kind: model.NameTarget}
	)
	for name, tt := range map[string]struct {
		actions []model.Action
		want    string
	}{
		"chain":           {[]model.Action{full, model.SQL{}, incr, model.Crash{}, incr}, "b1, b2<b1, b3<b2"},
		"named base":      {[]model.Action{model.Backup{Name: "b2"}, incr, model.Backup{Incremental: true, Base: "b2"}}, "b2, b3<b2, b4<b2"},
		"aborted":         {[]model.Action{full, held, model.Abort{}, incr}, "b1, b2<b1 killed, b3<b1"},
		"crash in hold":   {[]model.Action{full, held, model.Crash{}, model.Release{}, incr}, "b1, b2<b1 killed, b3<b1"},
		"combined base":   {[]model.Action{full, incr, model.Combine{}, incr}, "b1, b2<b1, b3, b4<b3"},
		"missing backup":  {[]model.Action{full, incr, incr, model.Combine{Parts: []string{"b1", "b3"}}}, "b1, b2<b1, b3<b2, b4 refuse"},
		"swapped backups": {[]model.Action{full, incr, model.Combine{Parts: []string{"b2", "b1"}}}, "b1, b2<b1, b3 refuse"},
		"minimal for a while": {
			[]model.Action{full, restartWith("wal_level", "minimal"), restartWith("WAL_LEVEL", "replica"), incr, full, incr},
			"b1, b2<b1 refuse, b3, b4<b3",
		},
		"summaries off": {
			[]model.Action{full, restartWith("summarize_wal", "off"), incr, restartWith("summarize_wal", "on"), incr},
			"b1, b2<b1 refuse, b3<b1",
		},
		"summaries off and WAL dropped": {
			[]model.Action{full, restartWith("wal_keep_size", "0"), restartWith("summarize_wal", "off"), restartWith("summarize_wal", "on"), incr, incr},
			"b1, b2<b1 either, b3<b2 either",
		},
		"standby":        {[]model.Action{full, standby, fromStandby, model.Promote{}, incr}, "b1, b2<b1@1, b3<b2@1"},
		"paused standby": {[]model.Action{full, standby, model.Standby{Op: model.PauseStandby}, fromStandby}, "b1, b2<b1@1 either"},
		"promoted during a backup": {
			[]model.Action{full, standby, model.Backup{FromStandby: true, Overlap: model.HoldLast}, model.Promote{}, model.Release{}}, "b1, b2@1 refuse",
		},
		"abandoned timeline": {
			[]model.Action{full, target, incr, model.Restore{}, model.Backup{Incremental: true, Base: "b2"}, incr},
			"b1, b2<b1 abandoned, b3<b2@1 refuse, b4<b1@1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			backups := mustPlan(t, tt.actions...).Backups
			if got := describeBackups(backups); got != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}

func TestPlanPositions(t *testing.T) {
	p := mustPlan(t, model.Backup{}, model.Backup{Incremental: true, Overlap: model.Free}, model.SQL{}, model.Release{}, model.Restore{Base: "b1"})
	first, second := p.Backups[0], p.Backups[1]
	if want := []*Backup{first, second, nil, second, first}; !slices.EqualFunc(p.Steps, want, func(s Step, b *Backup) bool { return s.Backup == b }) {
		t.Errorf("the steps are %v, want the backups %v", p.Steps, want)
	}
	if !first.Idle || second.Idle || second.Step != 1 || second.End != 3 || p.WALFrom != -1 {
		t.Errorf("backups %+v and %+v, WAL from %d", first, second, p.WALFrom)
	}
}

func TestPlanErrors(t *testing.T) {
	var (
		full, held = model.Backup{}, model.Backup{Overlap: model.HoldFirst}
		standby    = model.Standby{Op: model.StartStandby}
		target     = model.Target{Kind: model.LSNTarget}
		minimal    = restartWith("wal_level", "minimal")
	)
	for _, tt := range []struct {
		actions []model.Action
		step    int
		want    string
	}{
		{nil, -1, "no backup to check"},
		{[]model.Action{held, model.Abort{}}, 1, "no backup to check"},
		{[]model.Action{model.Backup{Incremental: true}}, 0, "no earlier backup"},
		{[]model.Action{full, model.Restore{Base: "x"}}, 1, "named x"},
		{[]model.Action{full, model.Backup{Name: "b1"}}, 1, "already a backup"},
		{[]model.Action{full, model.Backup{Base: "b1"}}, 1, "has no base"},
		{[]model.Action{model.Backup{Compress: "gzip"}}, 0, "format=tar"},
		{[]model.Action{held, model.SQL{}}, 0, "never released"},
		{[]model.Action{held, full}, 1, "still running"},
		{[]model.Action{held, model.Combine{Parts: []string{"b1"}}}, 1, "unfinished"},
		{[]model.Action{full, model.Release{}}, 1, "no backup is running"},
		{[]model.Action{model.Backup{FromStandby: true}}, 0, "no standby"},
		{[]model.Action{full, model.Promote{}}, 1, "no standby"},
		{[]model.Action{full, standby, standby}, 2, "already running"},
		{[]model.Action{full, target, standby}, 2, "before the target"},
		{[]model.Action{full, target, target}, 2, "already a target"},
		{[]model.Action{full, standby, target, model.Standby{Op: model.PauseStandby}}, 3, "cannot pause"},
		{[]model.Action{full, standby, target, model.Standby{Op: model.CompareStandby}}, 3, "cannot be compared"},
		{[]model.Action{full, target, full, model.Restore{Base: "b2"}}, 3, "after the target"},
		{[]model.Action{minimal, full}, 1, "wal_level=minimal"},
		{[]model.Action{full, standby, minimal}, 2, "needs WAL"},
		{[]model.Action{full, minimal, model.Restore{}}, 2, "cannot be replayed"},
	} {
		_, err := Compile(caseOfActions(tt.actions...))
		if bad, ok := errors.AsType[*StepError](err); !ok || bad.Step != tt.step || !strings.Contains(bad.Error(), tt.want) {
			t.Errorf("%+v: got %v, want %q at step %d", tt.actions, err, tt.want, tt.step)
		}
	}
}

func TestChainAndLineage(t *testing.T) {
	incr := model.Backup{Incremental: true}
	backups := mustPlan(t, model.Backup{}, incr, model.Combine{}, incr, model.Combine{}, incr).Backups
	last := backups[5]
	if got, want := describeBackups(last.Chain()), "b5, b6<b5"; got != want {
		t.Errorf("the chain is %q, want %q", got, want)
	}
	if got, want := describeBackups(last.Lineage()), "b1, b2<b1, b4<b3, b6<b5"; got != want {
		t.Errorf("the lineage is %q, want %q", got, want)
	}
	if last.Taken() != last || last.Base.Taken() != backups[3] {
		t.Errorf("b6 stands for %s and b5 for %s", last.Taken().Name, last.Base.Taken().Name)
	}
}

// describeActions writes the types of a step's actions.
func describeActions(actions []Action) string {
	var names []string
	for _, action := range actions {
		names = append(names, strings.TrimPrefix(fmt.Sprintf("%T", action), "plan."))
	}
	return strings.Join(names, " ")
}

func TestExpansions(t *testing.T) {
	var (
		full, standby = model.Backup{}, model.Standby{Op: model.StartStandby}
		target        = model.Target{Kind: model.LSNTarget}
	)
	for name, tt := range map[string]struct {
		actions []model.Action
		step    int
		want    string
	}{
		"crash":              {[]model.Action{full, model.Crash{}}, 1, "ReadTruth Kill Start CheckServer"},
		"crash in a hold":    {[]model.Action{full, model.Backup{Overlap: model.HoldFirst}, model.Crash{}, model.Release{}}, 2, "KillBackup ReadTruth Kill Start CheckServer"},
		"standby's backup":   {[]model.Action{full, standby, model.Backup{FromStandby: true}}, 2, "Checkpoint CatchUp CompareStandby TakeBackup CheckBackup"},
		"comparison":         {[]model.Action{full, standby, model.Standby{Op: model.CompareStandby}}, 2, "Checkpoint CatchUp CompareStandby"},
		"promotion":          {[]model.Action{full, standby, model.Promote{}}, 2, "CatchUp AwaitSummaries ReadTruth Kill Promote Checkpoint CheckServer"},
		"promotion, crash":   {[]model.Action{full, standby, model.Promote{}, model.SQL{}, model.Crash{}}, 2, "CatchUp AwaitSummaries ReadTruth Kill Promote CheckServer"},
		"boundary at target": {[]model.Action{full, target, model.SQL{Text: "CHECKPOINT"}}, 2, "Statement"},
		"change past target": {[]model.Action{full, target, model.SQL{Text: "CHECKPOINT"}, model.SQL{Text: "DELETE FROM t"}}, 3, "NoteTarget Statement"},
	} {
		if got := describeActions(mustPlan(t, tt.actions...).Steps[tt.step].Actions); got != tt.want {
			t.Errorf("%s: got %q, want %q", name, got, tt.want)
		}
	}
}

func TestEndingRestoresTheBackupTakenLast(t *testing.T) {
	p := mustPlan(t, model.Backup{}, model.Backup{Incremental: true}, model.Combine{Parts: []string{"b1"}}, model.SQL{})
	for step, want := range map[int]string{1: "b1", 4: "b2<b1, b3, b1"} {
		if got := describeBackups(p.Ending(step)[0].(CheckRestore).Candidates); got != want {
			t.Errorf("before step %d: got %q, want %q", step, got, want)
		}
	}
}
