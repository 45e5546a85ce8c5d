package export

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgincfuzz/pgincfuzz/internal/plan"
	"github.com/pgincfuzz/pgincfuzz/model"
)

func (w *writer) createCluster() {
	cluster := w.c.Cluster
	w.comment("Start a primary that does nothing unasked, and keeps its WAL.")
	options := []string{"--encoding=UTF8", "--no-locale", "--wal-segsize=1"}
	initArguments := []string{"allows_streaming => 1"}
	if cluster.Archives {
		initArguments = append(initArguments, "has_archiving => 1")
	}
	var noChecksums []string
	if cluster.NoChecksums {
		w.print("no_checksums=$(initdb --help | grep -o -e --no-data-checksums) || :  # since version 18", "")
		noChecksums = []string{"$no_checksums"}
		initArguments = append(initArguments, "no_data_checksums => 1")
	} else {
		options = append(options, "--data-checksums")
	}
	if w.lang == perl && w.survey.mentions("postgres") {
		w.print("", "$ENV{PGUSER} = 'postgres';")
		options = append(options, "--username=postgres")
	}
	options = append(options, cluster.Initdb...)
	var pairs []string
	for pair := range slices.Chunk(quoteEach(options, perlString), 2) {
		pairs = append(pairs, strings.Join(pair, ", "))
	}
	extra := "extra => " + perlList(pairs...)
	w.print(fmt.Sprint("primary=", firstPort, "  # its port"), "my $primary = PostgreSQL::Test::Cluster->new('primary');")
	w.print(
		shellCommand(slices.Concat(
			[]string{"initdb -D primary -U postgres -A trust -N"}, quoteEach(options, shellWord), noChecksums, []string{">/dev/null"})...),
		perlCall("$primary->init", append(initArguments, extra)...))
	w.configure(firstServer, w.initialSettings())
	w.moveSummaries(firstServer)
	w.print(startCommand(firstServer), "$primary->start;")
	w.createTablespaces()
	if cluster.Layout != model.Stock {
		w.createSlimExtensions()
	}
}

func (w *writer) createTablespaces() {
	for n, name := range w.c.Cluster.Tablespaces {
		if n == 0 {
			w.comment("Create the tablespaces, outside the data directory.")
			w.print("", "my $tablespace_dir = PostgreSQL::Test::Utils::tempdir_short;")
		}
		path := w.tablespacePath(firstServer, n)
		w.print(`mkdir "`+path+`"`, `mkdir "`+path+`" or die "mkdir: $!";`)
		w.hereDocument(
			`sql -p $primary -v path="`+path+`" <<END`,
			`$primary->safe_psql('postgres', <<END, extra_params => ["-vpath=`+path+`"]);`,
			"CREATE TABLESPACE "+sqlIdentifier(name)+" LOCATION :'path';")
	}
}

// createSlimExtensions adds those that a slim cluster starts with, if the case uses them.
func (w *writer) createSlimExtensions() {
	if w.survey.mentions("verify_heapam", "bt_index_check", "bt_index_parent_check", "gin_index_check") {
		w.createExtension(firstServer, "amcheck")
	}
	if w.survey.mentions("pg_visibility", "pg_visibility_map", "pg_visibility_map_summary",
		"pg_check_visible", "pg_check_frozen", "pg_truncate_visibility_map") {
		w.createExtension(firstServer, "pg_visibility")
	}
	if w.survey.mentions("pg_get_wal_record_info", "pg_get_wal_records_info", "pg_get_wal_block_info", "pg_get_wal_stats") {
		w.createExtension(firstServer, "pg_walinspect")
	}
}

func (w *writer) createExtension(server, name string) {
	w.sql(server, "CREATE EXTENSION IF NOT EXISTS "+name)
}

func (w *writer) needBackup(b *plan.Backup) {
	if b.Expected() != plan.Either {
		return
	}
	w.stage("Nothing more can be tried if %s was refused.", backupName(b))
	path := w.pathOf(b)
	w.when("[ ! -d "+path+" ]", "!-d "+path, func() {
		w.print("finish", "pass('the test ends early');\ndone_testing();\nexit;")
	})
}

func (w *writer) createServer(s *plan.Server) {
	name, primary := serverName(s), serverName(w.before.Primary)
	if s.Origin == plan.FromStandby {
		w.stage("Make %s from %s, streaming from %s.", name, backupName(s.Base), primary)
	} else {
		w.stage("Restore %s as %s, from the WAL archive.", backupName(s.Base), name)
	}
	var streaming []string
	follow := fmt.Sprintf("$%s->enable_streaming($%s);", name, primary)
	if s.Origin == plan.FromStandby && primary == firstServer {
		streaming, follow = []string{"has_streaming => 1"}, ""
	}
	w.restoreFiles(name, firstPort+s.Number%portCount, s.Base, model.PlainCopy, streaming...)
	w.configure(name, w.settingsSince(s.Base, s.Settings))
	w.moveSummaries(name)
	if s.ReadsArchive {
		w.archiveWAL(primary)
		w.readArchive(name, s.Origin == plan.FromStandby)
	}
	if s.Origin != plan.FromStandby {
		w.dropStandbySignal(name, s.Base)
		return
	}
	w.configure(name, w.hotStandby("on"))
	w.print(fmt.Sprintf(`echo "primary_conninfo = 'port=$%s'" >>%s/postgresql.conf`, primary, name), follow)
	w.print("echo 'wal_retrieve_retry_interval = 100ms' >>"+name+"/postgresql.conf", "")
	if !s.ReadsArchive {
		w.print("touch "+name+"/standby.signal", "")
	}
}

// restoreFiles combines a chain into the data directory of a new server.
func (w *writer) restoreFiles(server string, port int, b *plan.Backup, mode model.CopyMode, perlOptions ...string) {
	if w.lang == shell {
		w.print(fmt.Sprint(server, "=", port), "")
		w.combineChain(server, b, mode)
		return
	}
	arguments := append([]string{"$primary", quotedName(b)}, perlOptions...)
	if b.Base != nil {
		arguments = append(arguments, perlOption("combine_with_prior", perlList(w.chainNames(b.Base)...)))
	} else if len(w.c.Cluster.Tablespaces) > 0 || w.checks.combines || w.checks.verify {
		arguments = append(arguments, "combine_with_prior => []")
	}
	if mode != model.PlainCopy {
		arguments = append(arguments, "combine_mode => '--"+string(mode)+"'")
	}
	var mappings []string
	for n := range w.c.Cluster.Tablespaces {
		mappings = append(mappings, `"`+w.tablespacePath(backupName(b), n)+`" => "`+w.tablespacePath(server, n)+`"`)
	}
	if mappings != nil {
		arguments = append(arguments, "tablespace_map => {\n\t\t"+strings.Join(mappings, ",\n\t\t")+"\n\t}")
	}
	w.print("", fmt.Sprintf("my $%s = PostgreSQL::Test::Cluster->new('%[1]s');", server))
	w.print("", perlCall("$"+server+"->init_from_backup", arguments...))
	if folders, files := w.modes(); folders != "0700" { // init_from_backup takes group access away
		w.print("", fmt.Sprintf("chmod_recursive($%s->data_dir, %s, %s);", server, folders, files))
	}
}

// dropStandbySignal removes what a backup of a standby holds. With it, recovery would never end.
func (w *writer) dropStandbySignal(server string, base *plan.Backup) {
	if taken := base.Taken().Options; taken.FromStandby || taken.Flags.Has(model.RecoveryConf) {
		w.print("rm -f "+server+"/standby.signal", "unlink $"+server+"->data_dir . '/standby.signal';")
	}
}

// archiveWAL copies segments as they are. An archive_command would need a switch, which changes the WAL.
func (w *writer) archiveWAL(server string) {
	if w.isNew("archive") {
		w.print("mkdir archive", "")
	}
	w.use("archive_wal")
	if w.c.Cluster.Archives {
		w.print("[ ! -d archived ] || cp archived/0* archive", "")
	}
	w.print("cp "+server+"/pg_wal/0* archive", "archive_wal($"+server+", $primary->archive_dir);")
}

func (w *writer) readArchive(server string, standby bool) {
	sh := `echo "restore_command = 'cp ../archive/%f %p'" >>` + server + "/postgresql.conf"
	if standby {
		w.print(sh+"\ntouch "+server+"/standby.signal", "$"+server+"->enable_restoring($primary, 1);")
	} else {
		w.print(sh+"\ntouch "+server+"/recovery.signal", "$"+server+"->enable_restoring($primary, 0);")
	}
}

func startCommand(server string) string {
	return fmt.Sprintf(`pg_ctl start -s -D %s -l %[1]s.log -o "-p $%[1]s -k .. -h ''"`, server)
}

func (w *writer) start(server string) {
	sh, pl := startCommand(server), "$"+server+"->start;"
	if w.checks.starts {
		w.use("failed")
		sh += fmt.Sprintf(" ||\n    failed '%s to start' %[1]s.log", server)
	}
	if w.checks.starts || w.checks.crash && len(w.checks.chainFiles) == 0 {
		pl = fmt.Sprintf("ok($%s->start(fail_ok => 1), '%[1]s starts')\n  or die $%[1]s->log_content;", server)
	}
	w.print(sh, pl)
}

func (w *writer) startStandby(a plan.StartStandby) {
	if a.Target != nil && a.Target.Step == w.step {
		w.aimAt(serverName(a.Standby), a.Target, "pause")
	}
	w.start(serverName(a.Standby))
}

// aimAt sets a server's recovery target, if there is one.
func (w *writer) aimAt(server string, target *plan.Target, action string) {
	if target == nil {
		return
	}
	name := targetName(target)
	settings := []model.Setting{{Name: "recovery_target_name", Value: name}}
	if target.Kind == model.LSNTarget {
		line := `"recovery_target_lsn = '$` + name + `'"`
		w.print("echo "+line+" >>"+server+"/postgresql.conf", perlCall("$"+server+"->append_conf", "'postgresql.conf'", line))
		settings = []model.Setting{{Name: "recovery_target_inclusive", Value: "off"}}
	}
	w.configure(server, append(settings, model.Setting{Name: "recovery_target_action", Value: action}))
}

// recover starts a server that reads the archive, and waits until it is a primary.
func (w *writer) recover(server string) {
	w.configure(server, w.hotStandby("off"))
	w.start(server)
	w.waitFor(server, isPrimary)
}

func (w *writer) stop(server, mode string) {
	w.print("pg_ctl stop -s -D "+server+" -m "+mode, "$"+server+"->stop('"+mode+"');")
}

// kill stops a server in immediate mode, in the middle of any statements that have been started.
func (w *writer) kill(s *plan.Server) {
	w.stop(serverName(s), "immediate")
	if s == w.before.Primary {
		w.endStatements(w.dropSession)
		w.closeSessions()
	}
}

func (w *writer) closeSessionsOf(s *plan.Server) {
	if s == w.before.Primary {
		w.closeSessions()
	}
}

func (w *writer) promote(a plan.Promote) {
	standby := serverName(a.Standby)
	w.stage("Promote %s.", standby)
	if w.survey.readsArchive || w.rollsForward() && w.survey.final.Taken().Step < w.step {
		w.archiveWAL(serverName(w.before.Primary))
	}
	if a.AtTarget {
		w.sql(standby, "SELECT pg_wal_replay_resume()")
		w.waitFor(standby, isPrimary)
	} else {
		w.promoteNow(standby)
	}
}

func (w *writer) promoteNow(standby string) {
	w.print("pg_ctl promote -s -D "+standby, "$"+standby+"->promote;")
}
