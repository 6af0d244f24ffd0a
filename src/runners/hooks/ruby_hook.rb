# frozen_string_literal: true

# Records the outcomes of RSpec and Minitest, in the format that records.rs describes. It loads no
# library, since Bundler has yet to choose their versions. It wraps no method that runs a test,
# since that would show in backtraces.
module GitSddHook
  INSIDE_RUN = 'GIT_SDD_INSIDE_TEST_RUN'
  DIR = File.dirname(__FILE__)
  STARTED_IN = Dir.pwd rescue '/'

  class << self
    # @return [Object, nil] the object whose run is being recorded
    attr_reader :owner

    # Runs the block so that a fault in it cannot reach the host.
    # @return [void]
    def quietly
      yield
    rescue StandardError
      nil
    end

    # Begins a run, unless a test started it.
    # @param runner [String]
    # @param owner [Object]
    # @return [void]
    def start(runner, owner)
      return if ENV.key?(INSIDE_RUN) || @owner

      ENV[INSIDE_RUN] = '1'
      @owner = owner
      # Tests may replace the clock, so only the start reads it.
      now = Process.clock_gettime(Process::CLOCK_REALTIME, :nanosecond)
      @file = File.open("#{DIR}/runs/#{now}-#{Process.pid}", 'ab')
      @file.sync = true
      write(event: 'start', runner: runner, dir: STARTED_IN)
    end

    # @param file [String, nil]
    # @param names [Array<String>]
    # @param outcome [String]
    # @param output [String]
    # @return [void]
    def test(file, names, outcome, output = '')
      # A name that holds an object's address would differ on every run.
      names = names.map { |name| text(name).gsub(/0x\h{8,}/, '0x') }
      write(event: 'test', file: file, names: names, outcome: outcome, output: output)
    end

    # @param cut_short [Boolean]
    # @return [void]
    def finish(cut_short)
      write(event: 'end', cut_short: cut_short)
    end

    # @param error [Exception]
    # @return [String]
    def describe(error)
      ["#{error.class}: #{error.message}", *Array(error.backtrace).first(20)].map { |line| text(line) }.join("\n")
    end

    # Records the error with which Ruby ends before Minitest has started.
    # @param error [Exception, nil]
    # @return [void]
    def minitest_did_not_load(error)
      error = error.cause if error.is_a?(SystemExit)
      return if @owner || !(error.is_a?(StandardError) || error.is_a?(ScriptError))
      return unless defined?(::Minitest) && ::Minitest.class_variable_get(:@@installed_at_exit)

      places = [error.message, *error.backtrace].map { |line| line[/\A(.+?\.rb):\d/, 1] }
      file = places.compact.reverse.find { |path| File.basename(path) =~ /\Atest_|_(test|spec)\.rb\z/ }
      start('minitest', self)
      test(file, [], 'broken', describe(error)) if file
      finish(true)
    end

    private

    def write(record)
      return unless @file

      @file.write("{#{record.map { |key, value| "\"#{key}\":#{json(value)}" }.join(',')}}\n")
    end

    def json(value)
      case value
      when nil then 'null'
      when true, false then value.to_s
      when Array then "[#{value.map { |item| json(item) }.join(',')}]"
      else "\"#{text(value).gsub(/["\\\x00-\x1f]/) { |character| format('\u%04x', character.ord) }}\""
      end
    end

    def text(value)
      value.to_s.dup.force_encoding('UTF-8').scrub
    end
  end

  # Prepended to RSpec::Core::Runner.
  module RSpecRunner
    def initialize(*)
      GitSddHook.quietly { GitSddHook.start('rspec', self) }
      super
    end
  end

  # Prepended to RSpec::Core::Reporter.
  module RSpecReporter
    def start(expected, *)
      @git_sdd_left = expected
      super
    end

    def example_passed(example)
      git_sdd_record(example, ::RSpec.configuration.dry_run? ? 'skipped' : 'passed')
      super
    end

    def example_failed(example)
      git_sdd_record(example, 'failed')
      super
    end

    def example_pending(example)
      git_sdd_record(example, 'skipped')
      super
    end

    def notify_non_example_exception(error, context)
      git_sdd_if_recorded do
        file = context[/(?:while|While) loading (.+?)(?:\.\z| an? `)/, 1]
        @git_sdd_unloaded = true if file
        names = file ? [] : [context[/`(.+?)`/, 1] || 'rspec']
        GitSddHook.test(file, names, 'broken', "#{context}\n#{GitSddHook.describe(error)}")
      end
      super
    end

    def finish
      git_sdd_if_recorded { GitSddHook.finish(defined?(@git_sdd_unloaded) ? true : @git_sdd_left > 0) }
      super
    end

    private

    # A project that tests its own formatters makes other reporters.
    def git_sdd_if_recorded(&block)
      GitSddHook.quietly do
        runner = GitSddHook.owner
        block.call if runner.is_a?(RSpecRunner) && runner.configuration.equal?(@configuration)
      end
    end

    def git_sdd_record(example, outcome)
      git_sdd_if_recorded do
        @git_sdd_left -= 1
        groups = example.example_group.parent_groups.reverse
        error = example.execution_result.exception
        output = outcome == 'failed' ? "#{example.location}\n#{GitSddHook.describe(error)}" : ''
        names = groups.map(&:description) << git_sdd_name(example)
        GitSddHook.test(groups.first.metadata[:absolute_file_path], names, outcome, output)
      end
    end

    # Examples may run in a random order, so those of one name are numbered as they are written. One
    # without a description has only its number, since RSpec describes it by the matcher that ran last.
    def git_sdd_name(example)
      group = example.example_group
      @git_sdd_siblings ||= {}
      @git_sdd_siblings[group] ||= group.examples.group_by { |other| other.metadata[:description_args].first }
      written = example.metadata[:description_args].first
      index = @git_sdd_siblings[group].fetch(written, []).index { |other| other.equal?(example) } || 0
      "#{written || 'example'}#{" ##{index + 1}" if index > 0}"
    end
  end

  # Prepended to Minitest::CompositeReporter.
  module MinitestReporter
    def start
      GitSddHook.quietly { GitSddHook.start('minitest', self) }
      super
    end

    def record(result)
      GitSddHook.quietly { git_sdd_record(result) if GitSddHook.owner.equal?(self) }
      super
    end

    def report
      GitSddHook.quietly { GitSddHook.finish(false) if GitSddHook.owner.equal?(self) }
      super
    end

    private

    def git_sdd_record(result)
      group = result.respond_to?(:klass) ? result.klass : result.class.name
      place = result.respond_to?(:source_location) ? result.source_location : result.method(result.name).source_location
      # A spec's method is named after its position and its description.
      names = [group, result.name.to_s.sub(/\Atest_\d{4,}_/, '')]
      file = place.first if place && place.last > 0
      return GitSddHook.test(file, names, 'skipped') if result.skipped?

      GitSddHook.test(file, names, result.passed? ? 'passed' : 'failed', result.passed? ? '' : result.to_s)
    end
  end

  unless ENV.key?(INSIDE_RUN)
    additions = {
      'RSpec::Core::Runner' => RSpecRunner,
      'RSpec::Core::Reporter' => RSpecReporter,
      'Minitest::CompositeReporter' => MinitestReporter
    }
    name_of = Module.instance_method(:name)
    quietly do
      TracePoint.new(:end) do |point|
        addition = additions[name_of.bind(point.self).call]
        point.self.send(:prepend, addition) if addition
      end.enable
      # Ruby loads the `-r` options of its command line before those of RUBYOPT.
      additions.each { |name, addition| Object.const_get(name).send(:prepend, addition) if Object.const_defined?(name) }
    end
    at_exit do
      error = $!
      quietly { minitest_did_not_load(error) }
    end
  end
end
