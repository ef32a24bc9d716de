@echo off
rem Drop folders on this file to score and review them. With a command, it is the idps program.
setlocal DisableDelayedExpansion
rem Another Python on this computer must not lend its files.
set "PYTHONHOME="
set "PYTHONPATH="
set "PYTHONNOUSERSITE=1"
set "IDPS_PYTHON=%~dp0python\python.exe"
if not exist "%IDPS_PYTHON%" goto incomplete

rem Explorer gives whole paths, which begin with a drive or a server.
set "IDPS_FIRST=%~1"
if not defined IDPS_FIRST goto dropped
if "%IDPS_FIRST:~1,1%"==":" goto dropped
if "%IDPS_FIRST:~0,1%"=="\" goto dropped
"%IDPS_PYTHON%" -P -m idps %*
exit /b %ERRORLEVEL%

:dropped
rem Explorer quotes only the paths that have a space, and cmd.exe splits or changes the others at
rem an ampersand, caret or percent sign. So Python reads the line that started cmd.exe.
setlocal EnableDelayedExpansion
set "IDPS_SHELL_LINE=!CMDCMDLINE! "
setlocal DisableDelayedExpansion
set "IDPS_UNQUOTED=%IDPS_SHELL_LINE:"=%"
if "%IDPS_UNQUOTED:\idps.cmd=%"=="%IDPS_UNQUOTED%" goto typed
"%IDPS_PYTHON%" -P -m idps.cli.dropping
set "IDPS_STATUS=%ERRORLEVEL%"
if not "%IDPS_STATUS%"=="0" pause
rem Without /b, so that cmd.exe does not go on to run the rest of a split path.
exit %IDPS_STATUS%

:typed
set "IDPS_SHELL_LINE="
"%IDPS_PYTHON%" -P -m idps.cli.dropping %*
set "IDPS_STATUS=%ERRORLEVEL%"
if not "%IDPS_STATUS%"=="0" pause
exit /b %IDPS_STATUS%

:incomplete
chcp 65001 >nul
echo The folder "python" is missing. Extract or copy the whole idps folder, then try again.
echo 缺少 python 文件夹。请先解压或复制整个 idps 文件夹，然后重试。
echo python フォルダーがありません。idps フォルダー全体を展開またはコピーしてから、やり直してください。
pause
exit /b 2
