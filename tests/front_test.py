import re

from tests import harness


class Front(harness.EndToEndTest):
    def commands(self):
        return re.findall(r"^  ([a-z]+) ", self.execute("racehive", "--help").stdout, re.MULTILINE)

    def test_prints_its_version(self):
        self.assertRegex(
            self.execute("racehive", "--version").stdout, r"^racehive \d+\.\d+\.\d+\n$"
        )

    def test_every_command_has_help(self):
        self.assertIn("build", self.commands())
        for command in self.commands():
            with self.subTest(command):
                text = self.execute("racehive", command, "--help").stdout
                self.assertIn(f"racehive {command}", text)
                self.assertEqual(self.execute("racehive", "help", command).stdout, text)

    def test_every_command_refuses_an_unknown_option_in_one_line(self):
        for command in self.commands():
            with self.subTest(command):
                self.assert_refused("--help", "racehive", command, "--no-such-option")

    def test_refuses_a_missing_or_unknown_command(self):
        self.assert_refused("no command", "racehive")
        self.assert_refused("unknown command 'chekc'", "racehive", "chekc")

    def complete(self, *words):
        script = """
            source <(racehive completion bash)
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            _racehive
            echo "${COMPREPLY[*]}"
        """
        return self.execute("bash", "-c", script, "bash", "racehive", *words).stdout.split()

    def test_bash_completes_commands_and_options_but_not_a_programs_arguments(self):
        self.assertEqual(self.complete("bu"), ["build", "bundle"])
        self.assertEqual(self.complete("token", "cr"), ["create"])
        self.assertEqual(self.complete("token", "create", "--ro"), ["--role"])
        self.assertEqual(self.complete("build", "--keep-going", "--can"), ["--candidates"])
        self.assertEqual(self.complete("build", "--", "make", "--can"), [])
