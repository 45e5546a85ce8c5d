package export

import (
	"slices"

	"github.com/pgincfuzz/pgincfuzz/internal/plan"
	"github.com/pgincfuzz/pgincfuzz/model"
)

func describeBackup(b *plan.Backup) string {
	if b.Base == nil {
		return "a full backup of " + serverName(b.Server)
	}
	return "an incremental backup of " + serverName(b.Server) + ", based on " + backupName(b.Base)
}

// backupOptions are those of pg_basebackup that differ between backups, in the writer's language.
func (w *writer) backupOptions(name string, b *plan.Backup) []string {
	var flags []string
	requested := b.Options
	if isArchive(b) {
		flags = append(flags, "--format=tar")
	}
	if requested.Overlap != model.Quiet { // a hold has to see a file of zeros arrive at its full size
		requested.Compress = ""
	}
	if b.Killed { // a WAL streamer would outlive its parent
		flags = append(flags, "--wal-method=none")
		requested.Flags &^= model.KeepSlot
	} else if requested.WAL == model.FetchWAL {
		flags = append(flags, "--wal-method=fetch")
	}
	flags = append(flags, requested.Arguments(name)...)
	if b.Options.Overlap.IsHeld() {
		flags = append(flags, "--max-rate=40M")
	}
	options := quoteEach(flags, w.quote)
	if b.Base != nil {
		manifest := backupName(b.Base) + "/backup_manifest"
		options = append(options, w.pick("--incremental="+manifest, "'--incremental' => "+w.backupPath(manifest)))
	}
	return append(options, w.tablespaceOptions(serverName(b.Server), name)...)
}

func (w *writer) quote(text string) string { return w.pick(shellWord(text), perlString(text)) }

func isArchive(b *plan.Backup) bool { return b.Options.Tar && b.Options.Overlap == model.Quiet }

// backupCommand returns the words of pg_basebackup in the writer's language.
func (w *writer) backupCommand(b *plan.Backup) []string { return w.commandFor(backupName(b), b) }

func (w *writer) commandFor(output string, b *plan.Backup) []string {
	server := serverName(b.Server)
	if w.lang == shell {
		return append([]string{"pg_basebackup -p $" + server + " -D " + output + " -c fast -N"}, w.backupOptions(output, b)...)
	}
	return append([]string{
		"'pg_basebackup', '--no-sync'", "'--dbname' => $" + server + "->connstr", "'--pgdata' => " + w.backupPath(output), "'--checkpoint' => 'fast'",
	}, w.backupOptions(output, b)...)
}

func (w *writer) takeBackup(b *plan.Backup) {
	hasWaited := b.Options.FromStandby || w.c.Cluster.Summaries != model.NaturalOrder
	if w.checks.summarizer && b.Base != nil && !hasWaited {
		w.awaitSummaries(b.Server, b.Server)
	}
	w.ifExist([]*plan.Backup{b.Base}, func() {
		w.stage("Take %s.%s", describeBackup(b), describeOutcome(b))
		w.order(b)
		if w.lang == perl && b.Server.Origin == plan.FromInitdb && b.Expected() == plan.Accept && !w.checks.backups {
			arguments := []string{quotedName(b)}
			if options := w.backupOptions(backupName(b), b); len(options) > 0 {
				arguments = append(arguments, perlOption("backup_options", perlList(options...)))
			}
			w.print("", perlCall("$primary->backup", arguments...))
		} else {
			w.runProgram(w.backupCommand(b), backupName(b), b.Expected(), w.checks.backups)
		}
	})
	w.nameChain(b)
	if isArchive(b) && b.MayExist() {
		w.use("untar")
		w.ifExist([]*plan.Backup{b}, func() { w.print("untar "+backupName(b), "untar("+w.pathOf(b)+w.tablespaceArgument()+");") })
	}
}

func (w *writer) tablespaceArgument() string {
	if len(w.c.Cluster.Tablespaces) == 0 {
		return ""
	}
	return ", $tablespace_dir"
}

func describeOutcome(b *plan.Backup) string {
	switch b.Expected() {
	case plan.Refuse:
		return " It must be refused: " + string(b.Why()) + "."
	case plan.Either:
		return " It may be refused: " + string(b.Refusals[0].Reason) + "."
	}
	return ""
}

// runProgram runs pg_basebackup or pg_combinebackup. Only if it is judged is a wrong refusal the bug.
func (w *writer) runProgram(command []string, output string, expected plan.Outcome, judged bool) {
	if w.lang == shell {
		w.judgeInShell(command, "2>"+output+".err", output, expected, judged)
		return
	}
	switch {
	case expected == plan.Accept:
		w.assert("", perlCall("command_ok", perlList(command...), "'"+output+" is made'"))
	case expected == plan.Refuse && w.checks.refusals:
		w.assert("", perlCall("command_fails", perlList(command...), "'"+output+" is refused'"))
	default:
		w.print("", perlCall("run_log", perlList(command...)))
	}
}

// judgeInShell prints a command whose messages go to OUTPUT.err, by the redirection if need be.
func (w *writer) judgeInShell(command []string, redirection, output string, expected plan.Outcome, judged bool) {
	if expected == plan.Accept && !judged {
		w.print(shellCommand(command...), "")
		return
	}
	if redirection != "" {
		command = append(command, redirection)
	}
	explain := "explain " + output + ".err"
	w.use("explain")
	switch {
	case expected == plan.Accept:
		w.use("failed")
		w.print(shellCommand(command...)+" ||\n    failed '"+output+" to be made' "+output+".err", "")
	case expected == plan.Refuse && w.checks.refusals:
		w.print(shellCommand(append([]string{"if"}, command...)...)+"\nthen\n"+
			"    bug 'expected "+output+" to be refused, but it was made'\nelse\n    "+explain+"\nfi", "")
	default:
		w.print(shellCommand(command...)+" ||\n    "+explain, "")
	}
}

// isJudged reports whether the shell needs the messages of a backup.
func (w *writer) isJudged(b *plan.Backup) bool {
	return b.Expected() != plan.Accept || w.checks.backups
}

func (w *writer) startBackup(b *plan.Backup) {
	name, server := backupName(b), serverName(b.Server)
	held := b.Options.Overlap.IsHeld()
	w.use("running_backup")
	w.ifExist([]*plan.Backup{b.Base}, func() {
		if held {
			w.placeHold(b)
		} else {
			w.stage("Start %s, and let it run.", describeBackup(b))
			w.order(b)
		}
		command := w.backupCommand(b)
		if w.lang == shell && w.isJudged(b) {
			command = append(command, "2>"+name+".err")
		}
		w.print(shellCommand(command...)+" &\nrunning_backup=$!", perlCall("$running_backup = IPC::Run::start", perlList(command...)))
		if held {
			w.print("hold "+server+" "+name, "hold($"+server+", "+w.pathOf(b)+");")
		} else {
			w.print("wait_for_file "+name+"/backup_label", "wait_for_file("+w.backupPath(name+"/backup_label")+");")
		}
	})
	w.nameChain(b)
}

func (w *writer) finishBackup(b *plan.Backup) {
	name := backupName(b)
	w.ifExist([]*plan.Backup{b.Base}, func() {
		w.stage("Let %s finish.%s", name, describeOutcome(b))
		switch {
		case w.lang == shell:
			w.judgeInShell([]string{"finish_backup"}, "", name, b.Expected(), w.checks.backups)
		case b.Expected() == plan.Accept:
			w.print("", "ok(finish_backup('CONT'), '"+name+" is made');")
		case b.Expected() == plan.Refuse && w.checks.refusals:
			w.print("", "ok(!finish_backup('CONT'), '"+name+" is refused');")
		default:
			w.print("", "finish_backup('CONT');")
		}
	})
}

func (w *writer) killBackup(b *plan.Backup) {
	w.ifExist([]*plan.Backup{b.Base}, func() {
		w.stage("Kill the backup that was making %s.", backupName(b))
		w.print("finish_backup KILL 2>/dev/null || :", "finish_backup('KILL');")
	})
}

func (w *writer) combineStep(b *plan.Backup) {
	w.ifExist(b.Parts, func() {
		w.stage("Combine backups into %s.%s", backupName(b), describeOutcome(b))
		w.combine(backupName(b), wordsFor(b.Parts, w.pathOf), b.Parts[len(b.Parts)-1], model.PlainCopy, b.Expected())
	})
	w.nameChain(b)
}

func (w *writer) combineChain(output string, b *plan.Backup, mode model.CopyMode) {
	w.combine(output, w.chainPaths(b), b, mode, plan.Accept)
}

func (w *writer) combine(output string, inputs []string, last *plan.Backup, mode model.CopyMode, expected plan.Outcome, options ...string) {
	command := []string{w.pick("pg_combinebackup -N", "'pg_combinebackup', '--no-sync'")}
	if mode != model.PlainCopy {
		command = append(command, w.quote("--"+string(mode)))
	}
	command = slices.Concat(command, quoteEach(options, w.quote), w.tablespaceOptions(backupName(last), output), inputs)
	command = append(command, w.pick("-o "+output, "'--output' => "+w.backupPath(output)))
	w.runProgram(command, output, expected, w.checks.combines)
}
