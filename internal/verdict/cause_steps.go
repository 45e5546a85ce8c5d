package verdict

// This file holds the evidence from a case's own statements. It stands in for WAL, which unlogged and temporary tables do not write.

import (
	"slices"
	"strings"

	"github.com/pgincfuzz/pgincfuzz/internal/sqltext"
	"github.com/pgincfuzz/pgincfuzz/model"
)

// A block is the statements of one transaction block, as far as it has run.
type block struct {
	statements []string
	lastStep   int
}

func blocksIn(steps []model.Step) (blocks []*block) {
	open := map[model.Session]*block{}
	for i, step := range steps {
		sql, _ := step.Action.(model.SQL)
		role := sqltext.TransactionRole(sql.Text)
		if role == sqltext.Begins {
			open[sql.Session] = &block{}
			blocks = append(blocks, open[sql.Session])
		}
		if b := open[sql.Session]; b != nil && sql.Text != "" {
			b.statements, b.lastStep = append(b.statements, sql.Text), i
		}
		if role == sqltext.Ends {
			delete(open, sql.Session)
		}
	}
	return blocks
}

func startsWithAny(words ...string) func(statement string) bool {
	return func(statement string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return sqltext.StartsWith(statement, word) })
	}
}

func hasWord(statement, word string) bool {
	return slices.ContainsFunc(sqltext.Tokens(statement), func(t sqltext.Token) bool { return t.Text == word })
}

// followsTruncateOfSPGiST reports whether there is an SP-GiST index, and the last step follows a TRUNCATE in its own transaction.
func followsTruncateOfSPGiST(steps []model.Step) bool {
	hasIndex := slices.ContainsFunc(steps, func(step model.Step) bool {
		sql, _ := step.Action.(model.SQL)
		return hasWord(sql.Text, "spgist")
	})
	return hasIndex && slices.ContainsFunc(blocksIn(steps), func(b *block) bool {
		return b.lastStep == len(steps)-1 && slices.ContainsFunc(b.statements, startsWithAny("truncate"))
	})
}

// truncatesInPlace reports whether a transaction ran TRUNCATE after it had created or truncated something.
func truncatesInPlace(steps []model.Step) bool {
	return slices.ContainsFunc(blocksIn(steps), func(b *block) bool {
		made := slices.IndexFunc(b.statements, startsWithAny("create", "truncate"))
		return made >= 0 && slices.ContainsFunc(b.statements[made+1:], startsWithAny("truncate"))
	})
}

// undoesMoveAndWrite reports whether a transaction moved a table to another tablespace, wrote rows, and did not commit all of that.
func undoesMoveAndWrite(steps []model.Step, relation string) bool {
	table := relation[strings.LastIndexByte(relation, '.')+1:]
	return slices.ContainsFunc(blocksIn(steps), func(b *block) bool {
		move := slices.IndexFunc(b.statements, func(s string) bool {
			return sqltext.StartsWith(s, "alter", "table") && hasWord(s, table) && hasWord(s, "tablespace")
		})
		if move < 0 {
			return false
		}
		after := b.statements[move:]
		committed := slices.ContainsFunc(after, startsWithAny("commit", "end")) && !slices.ContainsFunc(after, startsWithAny("rollback"))
		return !committed && slices.ContainsFunc(after, startsWithAny("insert", "update", "copy", "merge"))
	})
}

// stepsWithMinimalWAL returns those that ran while a restart had set wal_level=minimal, under which rows in a new file are not logged.
func stepsWithMinimalWAL(steps []model.Step) (within []model.Step) {
	minimal := false
	for _, step := range steps {
		if minimal {
			within = append(within, step)
		}
		restart, _ := step.Action.(model.Restart)
		for _, setting := range restart.Settings {
			if setting.Name == "wal_level" {
				minimal = setting.Value == "minimal"
			}
		}
	}
	return within
}
