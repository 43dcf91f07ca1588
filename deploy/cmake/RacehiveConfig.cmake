# find_package(Racehive) finds this file wherever `racehive` is on PATH.
#
#   racehive_add_check(<target>
#     [RUNS <n>] [BASELINE <file>] [SUPPRESSIONS <file>...]
#     [CMAKE_ARGS <argument>...] [OPTIONS <option>...] [COMMAND <command>...])
#
# Adds a target that builds the project again, with probes, in the folder <target>.racehive of the build
# tree, and runs COMMAND there under `racehive run`. The command is ctest by default. The reports are
# racehive.json, racehive.sarif and racehive.xml in that folder. The ordinary build is not changed.

cmake_policy(VERSION 3.20...4.0)

if(NOT TARGET Racehive::racehive)
  add_executable(Racehive::racehive IMPORTED)
  set_target_properties(Racehive::racehive PROPERTIES
    IMPORTED_LOCATION "${CMAKE_CURRENT_LIST_DIR}/racehive")
endif()

function(racehive_add_check target)
  cmake_parse_arguments(PARSE_ARGV 1 arg
    "" "RUNS;BASELINE" "SUPPRESSIONS;CMAKE_ARGS;OPTIONS;COMMAND")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "racehive_add_check: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(RACEHIVE_INSTRUMENTED)
    return()
  endif()

  set(tools "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  set(tree "${CMAKE_CURRENT_BINARY_DIR}/${target}.racehive")
  set(candidates --candidates "${tree}/racehive.candidates")
  set(options ${arg_OPTIONS})
  if(arg_RUNS)
    list(APPEND options --runs "${arg_RUNS}")
  endif()
  if(arg_BASELINE)
    cmake_path(ABSOLUTE_PATH arg_BASELINE)
    list(APPEND options --baseline "${arg_BASELINE}")
  endif()
  foreach(file IN LISTS arg_SUPPRESSIONS)
    cmake_path(ABSOLUTE_PATH file)
    list(APPEND options --suppressions "${file}")
  endforeach()
  if(NOT arg_COMMAND)
    set(arg_COMMAND "${CMAKE_CTEST_COMMAND}" --no-tests=error --output-on-failure)
  endif()
  string(REPLACE ";" "$<SEMICOLON>" prefixes "${CMAKE_PREFIX_PATH}")

  add_custom_target("${target}"
    # Configuring compiles test programs, which the last analysis knows nothing of.
    COMMAND "${CMAKE_COMMAND}" -E env RACEHIVE_CANDIDATES=none
      "${CMAKE_COMMAND}" -S "${CMAKE_SOURCE_DIR}" -B "${tree}" -G "${CMAKE_GENERATOR}"
      --no-warn-unused-cli -DRACEHIVE_INSTRUMENTED=ON "-DRacehive_DIR=${tools}"
      "-DCMAKE_C_COMPILER=${tools}/racehive-cc" "-DCMAKE_CXX_COMPILER=${tools}/racehive-c++"
      "-DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE}" "-DCMAKE_PREFIX_PATH=${prefixes}" ${arg_CMAKE_ARGS}
    COMMAND Racehive::racehive build ${candidates} --
      "${CMAKE_COMMAND}" --build "${tree}" --clean-first
    COMMAND "${CMAKE_COMMAND}" -E chdir "${tree}"
      "$<TARGET_FILE:Racehive::racehive>" run ${candidates} ${options}
      --json racehive.json --sarif racehive.sarif --junit racehive.xml -- ${arg_COMMAND}
    WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}"
    USES_TERMINAL VERBATIM)
endfunction()
