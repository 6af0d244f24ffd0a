<?php

// Runs before every PHP script. If that is PHPUnit, it leaves a JUnit report and a description of
// the start in runs/, for phpunit.rs. Types are in comments, so that any PHP can parse this file.

call_user_func(function () {
    $inside = 'GIT_SDD_INSIDE_TEST_RUN';
    /** @var string[] $arguments */
    $arguments = PHP_SAPI === 'cli' && isset($_SERVER['argv']) ? $_SERVER['argv'] : array();
    if (!$arguments || !preg_match('/^phpunit(-[\d.]+)?(\.phar)?$/', basename($arguments[0]))) {
        return;
    }
    $queries = '/^(-h|--(help|version|list-|generate-|migrate-|check-|atleast-|warm-|no-logging))/';
    if (getenv($inside) !== false || !function_exists('putenv') || preg_grep($queries, $arguments)) {
        return;
    }
    putenv("$inside=1");
    $_SERVER[$inside] = '1';

    /** @var callable(string[]): ?string $option */
    $option = function ($names) use ($arguments) {
        $value = null;
        foreach ($arguments as $at => $argument) {
            $parts = explode('=', $argument, 2) + array(1 => isset($arguments[$at + 1]) ? $arguments[$at + 1] : null);
            $value = in_array($parts[0], $names, true) ? $parts[1] : $value;
        }
        return $value;
    };
    $named = $option(array('-c', '--configuration')) ?: '.';
    $candidates = array($named, "$named/phpunit.xml", "$named/phpunit.dist.xml", "$named/phpunit.xml.dist");
    $config = in_array('--no-configuration', $arguments, true) ? false : current(array_filter($candidates, 'is_file'));
    $settings = $config ? preg_replace('/<!--.*?-->/s', '', (string) @file_get_contents($config)) : '';

    // PHPUnit writes one JUnit report, so the user's own is copied if there is one.
    $own = $option(array('--log-junit'));
    $logger = '/<(?:junit|log(?=[^>]*type=.junit))\s[^>]*?(?:outputFile|target)=["\']([^"\']+)/';
    if ($own === null && preg_match($logger, $settings, $match)) {
        $own = $match[1][0] === '/' ? $match[1] : dirname($config) . "/$match[1]";
    }
    $stem = sprintf('%s/runs/%.0f-%d', __DIR__, microtime(true) * 1e6, getmypid());
    if ($own === null) {
        array_splice($_SERVER['argv'], 1, 0, array('--log-junit', "$stem.xml"));
    } elseif (substr($own, 0, 1) !== '/') {
        $own = getcwd() . "/$own";
    }
    /** @var callable(): ?array $version */
    $version = function () use ($own) {
        clearstatcache();
        return $own !== null && is_file($own) ? array(filemtime($own), md5_file($own)) : null;
    };
    $stale = $version();

    $start = array(
        'dir' => getcwd(),
        'stops_early' => preg_grep('/^--stop-on-/', $arguments) || preg_match('/stopOn\w+=.true/', $settings),
    );
    @file_put_contents("$stem.json", json_encode($start));
    register_shutdown_function(function () use ($stem, $start, $own, $version, $stale) {
        if (!in_array($version(), array($stale, null), true)) {
            @copy($own, "$stem.xml");
        }
        $error = error_get_last();
        if ($error && $error['type'] & (E_ERROR | E_PARSE | E_COMPILE_ERROR)) {
            // PHPUnit wraps an error in one of its own, and the message begins with the first.
            $isWrapped = preg_match('~ in (/[^\n]+):\d+\nStack trace:~', $error['message'], $first);
            $file = $isWrapped ? $first[1] : $error['file'];
            $start['fatal'] = array($file, "{$error['message']} on line {$error['line']}");
            @file_put_contents("$stem.json", json_encode($start) ?: '');
        }
    });
});

// Our ini file has taken the place of the user's own auto_prepend_file, which is global code.
$gitSddPrepended = call_user_func(function () {
    $found = '';
    $files = array_merge(array(php_ini_loaded_file()), explode(',', (string) php_ini_scanned_files()));
    foreach (array_filter(array_map('trim', array_filter($files))) as $file) {
        $text = basename($file) === 'git-sdd.ini' ? '' : (string) @file_get_contents($file);
        if (preg_match('/^[ \t]*auto_prepend_file[ \t]*=.*/m', $text, $line)) {
            $found = current(@parse_ini_string($line[0]) ?: array(''));
        }
    }
    return $found;
});
if ($gitSddPrepended) {
    require $gitSddPrepended;
}
unset($gitSddPrepended);
